package sheet

const (
	stringsPerPage = 1024
	// A page of strings goes to scratch storage if it is larger than maxPageBytes,
	// or if those in memory already take stringsMemory.
	maxPageBytes  = 2 << 20
	stringsMemory = 64 << 20
)

// sharedStrings is a workbook's table of texts, packed so that each costs four
// bytes beyond its own and nothing to the garbage collector.
type sharedStrings struct {
	scratch Scratch // may be nil
	pages   []*stringPage
	count   int

	pending  []byte // the text of the last page, until it is stored
	inMemory int
	spilled  int64
}

type stringPage struct {
	bounds []uint32 // string i lies between bounds i and i+1
	struck [stringsPerPage / 64]uint64

	// The strings are in text, or else in scratch storage from offset on.
	text    string
	spilled bool
	offset  int64
}

func (s *sharedStrings) add(text []byte, struck bool) error {
	if s.count >= maxStrings {
		return tooMany("different texts", maxStrings)
	}
	i := s.count % stringsPerPage
	if i == 0 {
		if err := s.finish(); err != nil {
			return err
		}
		s.pages = append(s.pages, &stringPage{bounds: make([]uint32, 1, stringsPerPage+1), offset: s.spilled})
	}
	page := s.pages[len(s.pages)-1]
	page.bounds = append(page.bounds, page.bounds[i]+uint32(len(text)))
	if struck {
		page.struck[i/64] |= 1 << (i % 64)
	}
	s.count++
	s.pending = append(s.pending, text...)
	if s.scratch != nil && len(s.pending) > maxPageBytes {
		return s.spill(page)
	}
	return nil
}

// finish stores the last page. It must follow the last add.
func (s *sharedStrings) finish() error {
	if len(s.pending) == 0 {
		return nil
	}
	page := s.pages[len(s.pages)-1]
	if page.spilled || s.scratch != nil && s.inMemory > stringsMemory {
		return s.spill(page)
	}
	page.text = string(s.pending)
	s.inMemory += len(s.pending)
	s.pending = s.pending[:0]
	return nil
}

func (s *sharedStrings) spill(page *stringPage) error {
	_, err := s.scratch.Write(s.pending)
	page.spilled = true
	s.spilled += int64(len(s.pending))
	s.pending = s.pending[:0]
	return err
}

// locate returns the page of a string, and its bounds there.
func (s *sharedStrings) locate(index int) (page *stringPage, start, end uint32) {
	page = s.pages[index/stringsPerPage]
	i := index % stringsPerPage
	return page, page.bounds[i], page.bounds[i+1]
}

func (p *stringPage) isStruck(index int) bool {
	i := index % stringsPerPage
	return p.struck[i/64]&(1<<(i%64)) != 0
}
