package gate

// fullCredit is the most retries that can be saved up, or owed.
const fullCredit = 20

// turns keep retries from crowding out new messages. The two alternate, and while new
// ones wait, each retry but a message's first costs a credit. Twenty messages that pass
// earn one, and a retry that passes earns three, so retries that work pay for themselves.
type turns struct {
	credit           float64
	newNext, newWait bool
}

func (t *turns) add(n float64) { t.credit = min(max(t.credit+n, -fullCredit), fullCredit) }

func (t *turns) passed(costCredit bool) {
	if t.add(1.0 / fullCredit); costCredit {
		t.add(3)
	}
}

func (t *turns) took(retries int, newWait bool) {
	if t.newNext, t.newWait = retries > 0, newWait; newWait {
		t.add(-float64(retries))
	}
}

// retry reports whether one may be made in place, and pays for it. A further one needs credit to spare.
func (t *turns) retry(further bool) bool {
	may := !t.newWait || t.credit > 0 && (!further || t.credit > fullCredit/2)
	if may && t.newWait {
		t.add(-1)
	}
	return may
}
