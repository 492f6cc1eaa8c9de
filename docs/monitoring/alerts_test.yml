# For `promtool test rules`. Each alert fires on the node "sick" and not on "well".
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'cometbft_consensus_height{instance="sick"}', values: 1+1x40 }
      - { series: 'cometbft_consensus_height{instance="well"}', values: 1+1x40 }
      - { series: 'bloomhop_broadcast_peers{instance="well",kind="capable"}', values: 3+0x40 }
    alert_rule_test:
      - alertname: BloomhopOff
        eval_time: 40m
        exp_alerts:
          - exp_labels: { instance: sick, severity: info }
            exp_annotations:
              summary: The node runs without the broadcast. Check its binary and broadcast.enabled.
  - interval: 1m
    input_series:
      - { series: 'bloomhop_broadcast_peers{instance="sick",kind="capable"}', values: 0+0x40 }
      - { series: 'bloomhop_broadcast_peers{instance="well",kind="capable"}', values: 2+0x40 }
      - { series: 'bloomhop_broadcast_peers{instance="well",kind="stock"}', values: 0+0x40 }
    alert_rule_test:
      - alertname: BloomhopNoCapablePeers
        eval_time: 40m
        exp_alerts:
          - exp_labels: { instance: sick, severity: info, kind: capable }
            exp_annotations:
              summary: No peer runs bloomhop, so the node saves nothing. Add one to persistent_peers.
  - interval: 1m
    input_series:
      - { series: 'bloomhop_broadcast_received_txs_total{instance="sick",via="wave"}', values: 0+1200x40 }
      - { series: 'bloomhop_broadcast_duplicate_txs_total{instance="sick"}', values: 0+600x40 }
      - { series: 'bloomhop_broadcast_received_txs_total{instance="well",via="wave"}', values: 0+600x40 }
      - { series: 'bloomhop_broadcast_received_txs_total{instance="well",via="flood"}', values: 0+1800x40 }
      - { series: 'bloomhop_broadcast_duplicate_txs_total{instance="well"}', values: 0+1800x40 }
    alert_rule_test:
      - alertname: BloomhopManyCopies
        eval_time: 40m
        exp_alerts:
          - exp_labels: { instance: sick, severity: warning }
            exp_annotations:
              summary: Capable peers send over 1.5 copies a tx. Look for links that keep dropping.
  - interval: 1m
    input_series:
      - { series: 'bloomhop_broadcast_repairs_total{instance="sick"}', values: 0+300x40 }
      - { series: 'bloomhop_broadcast_admitted_txs_total{instance="sick"}', values: 0+600x40 }
      - { series: 'bloomhop_broadcast_repairs_total{instance="well"}', values: 0+6x40 }
      - { series: 'bloomhop_broadcast_admitted_txs_total{instance="well"}', values: 0+600x40 }
    alert_rule_test:
      - alertname: BloomhopLivingOnRepair
        eval_time: 40m
        exp_alerts:
          - exp_labels: { instance: sick, severity: warning }
            exp_annotations:
              summary: Over a fifth of txs come late, by repair. Look for a slow peer or a full mempool.
  - interval: 1m
    input_series:
      - { series: 'bloomhop_broadcast_pull_timeouts_total{instance="sick"}', values: 0+30x40 }
      - { series: 'bloomhop_broadcast_pull_timeouts_total{instance="well"}', values: 0+1x40 }
    alert_rule_test:
      - alertname: BloomhopPullsUnanswered
        eval_time: 40m
        exp_alerts:
          - exp_labels: { instance: sick, severity: warning }
            exp_annotations:
              summary: A peer names txs and does not serve them. It is overloaded or hostile.
  - interval: 1m
    input_series:
      - { series: 'bloomhop_broadcast_drops_total{instance="sick",reason="outbox"}', values: 0+5x40 }
      - { series: 'bloomhop_broadcast_drops_total{instance="well",reason="parked"}', values: 0+5x40 }
    alert_rule_test:
      - alertname: BloomhopFallingBehind
        eval_time: 40m
        exp_alerts:
          - exp_labels: { instance: sick, severity: warning, reason: outbox }
            exp_annotations:
              summary: A queue keeps overflowing. Check send_rate, and how long CheckTx takes.
  - interval: 1m
    input_series:
      - { series: 'bloomhop_broadcast_pool_full_total{instance="sick"}', values: 0+5x40 }
      - { series: 'bloomhop_broadcast_pool_full_total{instance="well"}', values: 7+0x40 }
    alert_rule_test:
      - alertname: BloomhopMempoolFull
        eval_time: 40m
        exp_alerts:
          - exp_labels: { instance: sick, severity: warning }
            exp_annotations:
              summary: The mempool keeps running out of room. Raise mempool.size, or the fee floor.
  - interval: 1m
    input_series:
      - { series: 'bloomhop_broadcast_drops_total{instance="sick",reason="malformed"}', values: 0+0x35 1+0x5 }
      - { series: 'bloomhop_broadcast_drops_total{instance="well",reason="malformed"}', values: 1+0x40 }
    alert_rule_test:
      - alertname: BloomhopMalformedMessages
        eval_time: 40m
        exp_alerts:
          - exp_labels: { instance: sick, severity: info, reason: malformed }
            exp_annotations:
              summary: A peer lost its link for a malformed message. The node's log names it.
