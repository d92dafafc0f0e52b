package cycle

// workers reuses goroutines, whose stacks have already grown to fit the SDK and
// the handler. Closing it ends them.
type workers chan func()

func (w workers) do(task func()) {
	select {
	case w <- task:
	default:
		go w.work(task)
	}
}

// work keeps no task once it is done: a task holds on to its messages' bodies.
func (w workers) work(first func()) {
	first()
	for task := range w {
		task()
	}
}
