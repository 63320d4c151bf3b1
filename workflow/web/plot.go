package web

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rowstep/rowstep/workflow"
)

// A plot is throughput over time, as points in a square of side 100.
type plot struct {
	Points string
	Scale  float64 // the rate at the upper edge
	Peak   float64
	Span   time.Duration
}

// plotIntervals bounds the plot's detail. Outcomes arrive an item at a time, and
// a shorter interval would show that and not the speed.
const plotIntervals = 60

// newPlot returns nil if the samples show no progress yet.
func newPlot(samples []workflow.Sample) *plot {
	if len(samples) < 2 {
		return nil
	}
	from, last := samples[0], samples[len(samples)-1]
	p := &plot{Span: last.At.Sub(from.At)}
	if p.Span <= 0 || last.Done <= from.Done {
		return nil
	}
	var times, rates []float64
	for _, to := range samples[1:] {
		took := to.At.Sub(from.At)
		if took <= 0 || to != last && min(took, last.At.Sub(to.At)) < p.Span/plotIntervals {
			continue
		}
		middle := from.At.Sub(samples[0].At) + took/2
		times = append(times, 100*float64(middle)/float64(p.Span))
		rates = append(rates, float64(to.Done-from.Done)/took.Seconds())
		p.Peak = max(p.Peak, rates[len(rates)-1])
		from = to
	}
	if p.Peak == 0 {
		return nil
	}
	p.Scale = roundUp(p.Peak)
	var points []string
	add := func(x, rate float64) { points = append(points, fmt.Sprintf("%.1f,%.1f", x, 100-100*rate/p.Scale)) }
	add(0, rates[0])
	for i := range times {
		add(times[i], rates[i])
	}
	add(100, rates[len(rates)-1])
	p.Points = strings.Join(points, " ")
	return p
}

// roundUp returns the next number that reads well on an axis.
func roundUp(x float64) float64 {
	magnitude := math.Pow(10, math.Floor(math.Log10(x)))
	for _, step := range []float64{1, 1.5, 2, 3, 4, 6, 8} {
		if x <= step*magnitude {
			return step * magnitude
		}
	}
	return 10 * magnitude
}
