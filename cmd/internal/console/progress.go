package console

import (
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// Gauge is one thing that makes progress: a step, or a whole import.
type Gauge struct {
	Label       string // tells it from the others
	Done, Total int
	Detail      string // failures, rate, time left
	Phase       Phase
}

// Phase is how far a gauge has come.
type Phase int

// The phases.
const (
	Waiting Phase = iota
	Moving
	Ended
)

// plainInterval is the time between the lines for a moving gauge in a pipe.
const plainInterval = 5 * time.Second

// Progress shows gauges: as bars on a terminal, otherwise as plain lines. What
// is written to it appears above the bars. It is safe for concurrent use.
type Progress struct {
	out      io.Writer
	terminal bool

	mu    sync.Mutex
	bars  *bars
	shown map[string]shown
}

type shown struct {
	at    time.Time
	phase Phase
}

// NewProgress returns a Progress that prints to out.
func NewProgress(out io.Writer) *Progress {
	return &Progress{out: out, terminal: IsTerminal(out) && os.Getenv("TERM") != "dumb", shown: map[string]shown{}}
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p *Progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bars != nil {
		if n, err := p.bars.container.Write(text); err == nil {
			return n, nil
		}
	}
	return p.out.Write(text)
}

// Show brings the gauges up to date, and adds those that are new.
func (p *Progress) Show(gauges []Gauge) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal && p.bars == nil {
		p.bars = newBars(p.out)
	}
	for _, g := range gauges {
		if p.terminal {
			p.bars.show(g)
		} else if p.due(g) {
			p.shown[g.Label] = shown{time.Now(), g.Phase}
			Line(p.out, "%s: %s", g.Label, Join(Fraction(g.Done, g.Total), g.Detail))
		}
	}
}

// due reports whether g has earned a line: once when it ends, and now and then
// while it moves.
func (p *Progress) due(g Gauge) bool {
	last := p.shown[g.Label]
	if g.Phase == Moving && last.phase != Moving {
		p.shown[g.Label] = shown{time.Now(), Moving}
		return false
	}
	return g.Phase == Ended && last.phase != Ended || g.Phase == Moving && time.Since(last.at) >= plainInterval
}

// End draws the bars for the last time and leaves them on the screen.
func (p *Progress) End() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bars != nil {
		p.bars.end()
		p.bars = nil
	}
	clear(p.shown)
}
