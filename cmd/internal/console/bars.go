package console

import (
	"io"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const barWidth = 30

// bars draws gauges on a terminal.
type bars struct {
	container *mpb.Progress
	byLabel   map[string]*bar
}

// bar never completes in mpb's sense, since a new pass can take its count back.
type bar struct {
	drawn *mpb.Bar
	gauge atomic.Pointer[Gauge]
}

func newBars(out io.Writer) *bars {
	return &bars{container: mpb.New(mpb.WithOutput(out)), byLabel: map[string]*bar{}}
}

func (bs *bars) show(g Gauge) {
	if b := bs.byLabel[g.Label]; b != nil {
		b.gauge.Store(&g)
		return
	}
	b := &bar{}
	b.gauge.Store(&g)
	var err error
	b.drawn, err = bs.container.Add(0, b.filler(), mpb.BarWidth(barWidth), mpb.BarFillerTrim(),
		mpb.PrependDecorators(
			decor.Name(Safe(g.Label)+" ", decor.WCSyncWidthR),
			b.text(func(g *Gauge) string { return Fraction(g.Done, g.Total) + " " }, decor.WCSyncWidth)),
		mpb.AppendDecorators(b.text(func(g *Gauge) string { return " " + Safe(g.Detail) }, decor.WC{})))
	if err == nil { // else the terminal has gone, and there is nothing to draw on
		bs.byLabel[g.Label] = b
	}
}

func (bs *bars) end() {
	for _, b := range bs.byLabel {
		b.drawn.Abort(false)
	}
	bs.container.Wait()
}

func (b *bar) text(of func(*Gauge) string, width decor.WC) decor.Decorator {
	return decor.Any(func(decor.Statistics) string { return of(b.gauge.Load()) }, width)
}

func (b *bar) filler() mpb.BarFiller {
	style := mpb.BarStyle().Build()
	return mpb.BarFillerFunc(func(w io.Writer, stat decor.Statistics) error {
		g := b.gauge.Load()
		stat.Current = int64(g.Done)
		stat.Total = int64(g.Total)
		stat.Completed = g.Done == g.Total
		return style.Fill(w, stat)
	})
}
