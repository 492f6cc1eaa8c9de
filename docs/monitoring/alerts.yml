# Prometheus alert rules for nodes that run bloomhop. See ../operations.md.
groups:
  - name: bloomhop
    rules:
      - alert: BloomhopOff
        expr: cometbft_consensus_height unless on (instance) bloomhop_broadcast_peers
        for: 10m
        labels: { severity: info }
        annotations:
          summary: The node runs without the broadcast. Check its binary and broadcast.enabled.

      - alert: BloomhopNoCapablePeers
        expr: bloomhop_broadcast_peers{kind="capable"} == 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: No peer runs bloomhop, so the node saves nothing. Add one to persistent_peers.

      - alert: BloomhopManyCopies
        # Copies from stock peers are left out, as are nodes with under one new tx a second.
        expr: |
          sum by (instance) (rate(bloomhop_broadcast_received_txs_total{via!="flood"}[5m]))
            / (sum by (instance) (rate(bloomhop_broadcast_received_txs_total[5m]))
              - sum by (instance) (rate(bloomhop_broadcast_duplicate_txs_total[5m])) > 1)
          > 1.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Capable peers send over 1.5 copies a tx. Look for links that keep dropping.

      - alert: BloomhopLivingOnRepair
        expr: |
          sum by (instance) (rate(bloomhop_broadcast_repairs_total[5m]))
            / (sum by (instance) (rate(bloomhop_broadcast_admitted_txs_total[5m])) > 1)
          > 0.2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over a fifth of txs come late, by repair. Look for a slow peer or a full mempool.

      - alert: BloomhopPullsUnanswered
        expr: rate(bloomhop_broadcast_pull_timeouts_total[5m]) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A peer names txs and does not serve them. It is overloaded or hostile.

      - alert: BloomhopFallingBehind
        expr: rate(bloomhop_broadcast_drops_total{reason=~"outbox|buffer|backlog|flood"}[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A queue keeps overflowing. Check send_rate, and how long CheckTx takes.

      - alert: BloomhopMempoolFull
        expr: rate(bloomhop_broadcast_pool_full_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The mempool keeps running out of room. Raise mempool.size, or the fee floor.

      - alert: BloomhopMalformedMessages
        expr: increase(bloomhop_broadcast_drops_total{reason="malformed"}[15m]) > 0
        labels: { severity: info }
        annotations:
          summary: A peer lost its link for a malformed message. The node's log names it.
