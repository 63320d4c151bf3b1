package transport

import (
	"sync"
	"time"
)

// slowAfter is how long a task may hold one of the slots that all queues share.
// Items are cut to take about a tenth of it.
const slowAfter = time.Second

// slots limits how many tasks run at once. A task takes a slot of its queue and
// one of those that all queues share. When it turns out slow it gives the shared
// one back, so an importer whose target hangs holds up only itself.
type slots struct {
	shared  chan struct{}
	byQueue map[string]chan struct{}
	freed   func() // called when a slot may have become free
}

func newSlots(queues []string, concurrency int, freed func()) *slots {
	s := &slots{shared: make(chan struct{}, concurrency), byQueue: map[string]chan struct{}{}, freed: freed}
	for _, queue := range queues {
		s.byQueue[queue] = make(chan struct{}, concurrency)
	}
	return s
}

// free reports whether a task of the queue could start now.
func (s *slots) free(queue string) bool {
	return len(s.shared) < cap(s.shared) && len(s.byQueue[queue]) < cap(s.byQueue[queue])
}

// run waits for the slots, and holds them while task runs.
func (s *slots) run(queue string, task func()) {
	s.byQueue[queue] <- struct{}{}
	s.shared <- struct{}{}
	releaseShared := sync.OnceFunc(func() { <-s.shared })
	slow := time.AfterFunc(slowAfter, func() {
		releaseShared()
		s.freed()
	})
	defer func() {
		slow.Stop()
		releaseShared()
		<-s.byQueue[queue]
		s.freed()
	}()
	task()
}
