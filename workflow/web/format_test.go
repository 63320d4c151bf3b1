package web

import (
	"testing"
	"time"

	"github.com/rowstep/rowstep/workflow"
)

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{percent(999, 1000), "99%"}, {percent(0, 0), "100%"},
		{rate(0.256), "0.26/s"}, {rate(12345.6), "12,346/s"},
		{cellText([]byte(`null`)), ""}, {cellText([]byte(`["a","b"]`)), "a, b"},
		{cellText([]byte(`9007199254740993`)), "9007199254740993"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestPlot(t *testing.T) {
	at := func(second, done int) workflow.Sample {
		return workflow.Sample{At: time.Unix(int64(second), 0), Done: done}
	}
	for _, samples := range [][]workflow.Sample{nil, {at(0, 5)}, {at(0, 0), at(0, 5)}, {at(0, 5), at(9, 5)}} {
		if p := newPlot(samples); p != nil {
			t.Errorf("%v gives %+v", samples, p)
		}
	}
	got := newPlot([]workflow.Sample{at(0, 0), at(2, 100), at(8, 100), at(10, 250)})
	want := plot{Points: "0.0,37.5 10.0,37.5 50.0,100.0 90.0,6.2 100.0,6.2", Scale: 80, Peak: 75, Span: 10 * time.Second}
	if got == nil || *got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
