package sim

import (
	"fmt"
	"testing"
)

// The cost of a run should follow its nodes and txs, and no more.
func BenchmarkRun(b *testing.B) {
	for _, nodes := range []int{200, 2000} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			b.ReportAllocs()
			e := experiment(Random(nodes, 20, 1), 1, 5, 5*second, 5*second)
			for b.Loop() {
				e.Run()
			}
		})
	}
}
