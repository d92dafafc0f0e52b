package cycle

import "testing"

func TestLongLanesAreForgottenByHalves(t *testing.T) {
	z := newLaneSizes(true)
	equal(t, "before any cycle", z.longest, 10)
	z.observe(cycleOf(true, raws(several("A", 8)+"B1 B2")))
	equal(t, "after lanes of 8 and 2", z, laneSizes{cycles: 1, mean: 5, longest: 8})
	for _, want := range []int{4, 2, 1, 1} {
		z.observe(cycleOf(true, raws("A1 B1")))
		equal(t, "longest", z.longest, want)
	}
	equal(t, "mean", z.mean, 1.75)
}
