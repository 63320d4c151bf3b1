package record

import (
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/golden"
	"github.com/rowstep/rowstep/internal/wording"
)

var layout = &Layout{
	Headers: []string{"Price", "Note", "SKU", "Parts"},
	Columns: []Column{
		{Name: "sku", Type: Text, Cell: 2, Present: true},
		{Name: "price", Type: Decimal, Cell: 0, Present: true},
		{Name: "parts", Type: List, Separator: ", ", Cell: 3, Present: true},
		{Name: "shop", Type: Text, Cell: -1, Present: true},
	},
}

var sample = []Record{
	{PageSize, []Row{
		{Number: 2, Values: []string{"K", "1.5", "A\x1fB", "x"}, Cells: []string{"1,50", "", "K", "A, B"}},
		{Number: 300, Values: []string{"K", "2", "", "x"}, Cells: []string{"2", "", "K", ""}},
	}},
	{PageSize + 1, []Row{{
		Number: 3, Values: []string{"é", "", "", "x"}, Cells: []string{"?", "hi", "é", ""},
		Problems: []Problem{{Cell: 0, Message: "bad", Cause: "cause"}, {Cell: -1, Message: "worse"}},
	}}},
}

// Stored imports outlive a release, so these files must stay readable.
const (
	goldenPage           = "page-v1.bin"
	goldenPage2          = "page-v2.bin"
	goldenCompressedPage = "page-v1-compressed.bin"
	goldenLinks          = "links-v1.bin"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func stored(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(tb, err)
	return data
}

func encode(w *PageWriter, records []Record) []byte {
	for _, r := range records {
		w.Add(r.Rows)
	}
	return w.Flush(nil)
}

func decodesTo(t *testing.T, page []byte, want []Record) {
	t.Helper()
	got, err := DecodePage(page, 1, layout, WithCells)
	must(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("decoded\n%+v\nwant\n%+v", got, want)
	}
}

func TestPageFormat(t *testing.T) {
	decodesTo(t, stored(t, goldenPage), sample)

	long := strings.Repeat("long ", 120)
	records := append(slices.Clone(sample), Record{PageSize + 2, []Row{{
		Number: 4, Values: []string{long, "", "", long}, Cells: []string{"", long, long, ""},
		Problems: []Problem{{
			Cell: 2, Message: "struck", Facts: wording.Code("struck_row").With("row", "4", "column", "sku"), OfForm: true,
		}},
	}}})
	golden.Check(t, goldenPage2, encode(NewPageWriter(layout), records))
	decodesTo(t, stored(t, goldenPage2), records)
}

func TestALongTextIsStoredAndDecodedOnce(t *testing.T) {
	long, list := strings.Repeat("x", 100_000), strings.Repeat("A\x1f", 50_000)+"B"
	row := Row{Values: []string{long, "", list, ""}, Cells: []string{"", long, long, layout.Columns[2].spell(list)}}
	page := encode(NewPageWriter(layout), slices.Repeat([]Record{{Rows: []Row{row}}}, 50))
	records, err := DecodePage(page, 0, layout, WithCells)
	must(t, err)
	size, shared := Footprint(records)
	if len(page) > 310_000 || size < 300_000 || size > 500_000 || size+shared < 50*500_000 {
		t.Errorf("the page takes %d bytes, and %d decoded, with %d more shared", len(page), size, shared)
	}
}

func TestDepthsFormat(t *testing.T) {
	want := []int32{0, 2, 1, 0}
	golden.Check(t, "depths-v1.bin", EncodeDepths(want))
	if got, err := DecodeDepths(stored(t, "depths-v1.bin")); err != nil || !slices.Equal(got, want) {
		t.Errorf("decoded %v, %v", got, err)
	}
}

// The compressor may change its output, so only reading is pinned.
func TestCompressedPageFormat(t *testing.T) {
	long := strings.Repeat("long ", 1000)
	want := []Record{{PageSize, []Row{{Number: 2, Values: []string{long, "", "", ""},
		Cells: []string{"", long, long, ""}}}}}
	page, err := CompressPage(encode(NewPageWriter(layout), want))
	must(t, err)
	if len(page) > 100 {
		t.Errorf("a page of repeats takes %d bytes", len(page))
	}
	decodesTo(t, stored(t, goldenCompressedPage), want)
}

func randomRecords(random *rand.Rand) []Record {
	texts := []string{"", "", "a", "a, b", "a\x1fb", "a,b", "\x1f", ", ", "ü\x00\xff"}
	for _, length := range []int{127, 128, longFrom - 1, longFrom, longFrom + 1} {
		texts = append(texts, strings.Repeat("x", length))
	}
	some := func(n int) (all []string) {
		for range n {
			all = append(all, texts[random.IntN(len(texts))])
		}
		return all
	}
	records := make([]Record, 1+random.IntN(1+random.IntN(PageSize)))
	for i := range records {
		records[i].Index = PageSize + i
		for range 1 + random.IntN(3) {
			row := Row{Number: 1 + random.IntN(20_000_000), Values: some(4), Cells: some(4)}
			for random.IntN(5) == 0 {
				row.Problems = append(row.Problems, Problem{Cell: random.IntN(5) - 1, Message: some(1)[0], Cause: some(1)[0]})
			}
			records[i].Rows = append(records[i].Rows, row)
		}
	}
	return records
}

func TestPagesRoundTrip(t *testing.T) {
	random, w := rand.New(rand.NewPCG(4, 1)), NewPageWriter(layout)
	for range 12 {
		records := randomRecords(random)
		page := encode(w, records)
		decodesTo(t, page, records)
		page, err := CompressPage(page)
		must(t, err)
		decodesTo(t, page, records)

		for _, r := range records {
			for i := range r.Rows {
				r.Rows[i].Cells = nil
				r.Rows[i].Problems = nil
			}
		}
		if got, err := DecodePage(page, 1, layout, ValuesOnly); err != nil || !reflect.DeepEqual(got, records) {
			t.Fatalf("the values alone differ; error %v", err)
		}
	}
}

func TestDecodingAllocatesByThePage(t *testing.T) {
	page := encode(NewPageWriter(layout), slices.Repeat(sample, PageSize/2))
	allocations := testing.AllocsPerRun(5, func() {
		_, err := DecodePage(page, 0, layout, ValuesOnly)
		must(t, err)
	})
	if allocations > 8 {
		t.Errorf("decoding a page allocates %v times", allocations)
	}
}

func TestDamageIsAnError(t *testing.T) {
	decodePage := func(data []byte) error { _, err := DecodePage(data, 0, layout, WithCells); return err }
	decodeLinks := func(data []byte) error { _, err := DecodeLinks(data); return err }
	for name, decode := range map[string]func([]byte) error{
		goldenPage: decodePage, goldenPage2: decodePage, goldenCompressedPage: decodePage, goldenLinks: decodeLinks,
	} {
		data := stored(t, name)
		for i := range data {
			flipped := slices.Clone(data)
			flipped[i] ^= 1
			if !errors.Is(decode(data[:i]), errDamaged) || decode(flipped) == nil {
				t.Errorf("damage at byte %d of %s goes unnoticed", i, name)
			}
		}
		data[0] = pageVersion + 1
		if !errors.Is(decode(data), ErrNewerFormat) {
			t.Errorf("a later version gives %v", decode(data))
		}
	}
	_, err := DecodePage(stored(t, goldenPage), 0, &Layout{Columns: layout.Columns[:3]}, ValuesOnly)
	if !errors.Is(err, errDamaged) {
		t.Errorf("a page of another layout gives %v", err)
	}
}

// FuzzDecode puts a right checksum on its input, to get at what lies behind.
// Its seeds change each byte of the golden data.
func FuzzDecode(f *testing.F) {
	for _, name := range []string{goldenPage, goldenCompressedPage, goldenLinks} {
		data := stored(f, name)
		data = data[:len(data)-crc32.Size]
		for i := range data {
			for _, b := range []byte{0, data[i] + 1, 0x7f, 0xff} {
				f.Add(slices.Replace(slices.Clone(data), i, i+1, b))
			}
		}
	}
	f.Add(stored(f, goldenPage2)[:len(stored(f, goldenPage2))-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		data = seal(slices.Clone(data))
		records, _ := DecodePage(data, 0, layout, WithCells)
		for _, r := range records {
			if len(r.Rows) == 0 || len(r.Rows[0].Values) != len(layout.Columns) ||
				len(r.Rows[0].Cells) != len(layout.Headers) {
				t.Errorf("decoded %+v", r)
			}
		}
		links, _ := DecodeLinks(data)
		if i := slices.IndexFunc(links, func(l Link) bool { return min(l.From, l.To, l.Column) < 0 }); i >= 0 {
			t.Errorf("decoded %+v", links[i])
		}
	})
}
