package outcome

import (
	"fmt"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/record"
)

// Each page of an import has a log that only grows. One commit appends one
// segment to each page that it touches, and a [Page] is the log folded.

// Origin says when and where a segment's outcomes came about.
type Origin struct {
	Pass    int
	Step    int // index into the import's steps
	Undo    bool
	Attempt int
	At      time.Time
	Meta    map[string]string // the envelope's extra; kept for dead letters
}

// A Segment is packed outcomes for one page's log.
type Segment struct {
	Page int
	Data []byte
}

// A Writer turns outcomes of one origin into segments.
type Writer struct {
	Origin Origin

	pages   []int
	packers []*Packer
}

// Add is [Packer.Add].
func (w *Writer) Add(index, rows int, o *Outcome) (repeats bool) {
	if page := index / record.PageSize; len(w.pages) == 0 || page != w.pages[len(w.pages)-1] {
		w.pages = append(w.pages, page)
		w.packers = append(w.packers, &Packer{})
	}
	return w.packers[len(w.packers)-1].Add(index, rows, o)
}

// Segments returns all that was added, under the origin as it is now.
func (w *Writer) Segments() []Segment {
	o := w.Origin
	header := appendInts(nil, formatVersion, o.Pass, o.Step, bit(o.Undo), o.Attempt, int(o.At.UnixMilli()))
	header = appendStringMap(header, o.Meta)
	segments := make([]Segment, len(w.pages))
	for i, page := range w.pages {
		segments[i] = Segment{page, slices.Concat(header, w.packers[i].Bytes())}
	}
	return segments
}

func decodeSegment(data string) (*Origin, []run, error) {
	in := newReader(data)
	if version := in.int(); version > formatVersion {
		return nil, nil, fmt.Errorf("outcomes of version %d: %w", version, record.ErrNewerFormat)
	}
	o := &Origin{
		Pass: in.int(), Step: in.int(), Undo: in.int() == 1, Attempt: in.int(),
		At: time.UnixMilli(int64(in.int())).UTC(), Meta: in.stringMap(),
	}
	runs, err := decodeRuns([]byte(in.Rest))
	return o, runs, err
}
