package cycle

// workers reuses goroutines, whose stacks have already grown to fit the SDK and
// the handler. Closing it ends them.
type workers chan func()

func (w workers) do(task func()) {
	select {
	case w <- task:
	default:
		go func() {
			for ok := true; ok; task, ok = <-w {
				task()
			}
		}()
	}
}
