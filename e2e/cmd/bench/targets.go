package main

import "fmt"

// target is a limit on bloomhop's median in one case, or on its ratio to flood's.
type target struct {
	what, suite, benchCase string
	metric                 metric
	limit                  float64
	unit                   string
	atLeast                bool
}

const ofFlood = "× flood's"

var targets = []target{
	{"message bytes", "degree8", caseSmall, messageBytes, 1.15, "× tx size", false},
	{"message bytes", "degree8", caseBusy, messageBytes, 1.15, "× tx size", false},
	{"message bytes", "mesh", caseSmall, messageBytes, 1.15, "× tx size", false},
	{"message bytes", "sentries", caseSmall, messageBytes, 1.15, "× tx size", false},
	{"message bytes", "degree8", caseKB, messageBytes, 1.05, "× tx size", false},
	{"message bytes", "mesh", caseKB, messageBytes, 1.05, "× tx size", false},
	{"message bytes", "sentries", caseKB, messageBytes, 1.05, "× tx size", false},
	{"TCP bytes", "degree8", caseSmall, tcpBytes, 0.5, ofFlood, false},
	{"TCP bytes", "mesh", caseSmall, tcpBytes, 0.333, ofFlood, false},
	{"p50 latency", "degree8", caseLight, p50, 1.2, ofFlood, false},
	{"p99 latency", "degree8", caseLight, p99, 1.5, ofFlood, false},
	{"p50 latency", "sentries", caseLight, p50, 1.2, ofFlood, false},
	{"p99 latency", "sentries", caseLight, p99, 1.5, ofFlood, false},
	{"CPU a tx", "cpu", caseSmall, cpuPerTx, 0.5, ofFlood, false},
	{"CPU a tx", "cpu", caseBusy, cpuPerTx, 0.5, ofFlood, false},
	{"highest rate", "throughput", caseCommitted, txsPerSecond, 2, ofFlood, true},
	{"highest rate", "upload", caseAllOrigin, txsPerSecond, 5, ofFlood, true},
	{"highest rate", "upload", caseOneOrigin, txsPerSecond, 5, ofFlood, true},
	{"time to under 1.1 copies", "convergence", caseNewStream, seconds, 2, " s", false},
	{"TCP bytes on a link", "degree8", caseIdle, bytesPerSecond, 1000, " B/s", false},
}

func (t target) judge(all samples) (figure, verdict string) {
	ours := all.spread(key{mainRelease, t.suite, t.benchCase, bloomhop.name}, t.metric)
	value, measured := ours.median, ours.runs > 0
	if t.unit == ofFlood {
		theirs := all.spread(key{mainRelease, t.suite, t.benchCase, flood.name}, t.metric)
		value, measured = value/theirs.median, measured && theirs.median > 0
	}
	switch {
	case !measured:
		return "", "not measured"
	case t.atLeast && value < t.limit, !t.atLeast && value > t.limit:
		return number(value), "**missed**"
	}
	return number(value), "met"
}

func (all samples) targetTable() string {
	var rows [][]string
	for _, t := range targets {
		bound := "at most"
		if t.atLeast {
			bound = "at least"
		}
		figure, verdict := t.judge(all)
		rows = append(rows, []string{t.what, t.suite + ": " + t.benchCase, fmt.Sprintf("%s %.4g%s", bound, t.limit, t.unit), figure, verdict})
	}
	return markdown([]string{"", "case", "target", "bloomhop", ""}, rows)
}
