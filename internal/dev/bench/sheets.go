//go:build linux

package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var words = strings.Fields(`steel brass nylon oak glass rubber copper zinc plated coated hardened heavy light compact
	outdoor marine hex round flat countersunk threaded sealed bolt nut washer screw hinge bracket clamp hook anchor rivet
	spring bearing gasket valve for with and in timber masonry pipes panels doors shelves frames
	pack box of ten fifty black white`)

func phrase(random *rand.Rand, length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(words[random.IntN(len(words))] + " ")
	}
	return text.String()[:length-1] + "."
}

// file returns the path of a file in the lab, which write fills the first time.
func (l *lab) file(name string, write func(w io.Writer, random *rand.Rand)) string {
	path := filepath.Join(l.dir, name)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if !errors.Is(err, os.ErrExist) {
		check(err)
		w := bufio.NewWriter(f)
		write(w, rand.New(rand.NewPCG(1, 2)))
		check(errors.Join(w.Flush(), f.Sync(), f.Close()))
	}
	return path
}

// articles is a CSV file of 160-byte rows: random words and numbers.
func (l *lab) articles(rows int) string {
	return l.file(fmt.Sprintf("articles-%d.csv", rows), func(w io.Writer, random *rand.Rand) {
		fmt.Fprintln(w, "sku,name,cents,stock,barcode,description")
		for i := range rows {
			fmt.Fprintf(w, "SKU-%07d,%s,%d,%d,%d,%s\n", i, phrase(random, 30), 10000+random.IntN(90000),
				100+random.IntN(900), 4e12+random.Int64N(1e12), phrase(random, 92))
		}
	})
}

// products is a CSV file in which every tenth row is a kit of the next three. If
// faulty, every hundredth has a stock that the database refuses.
func (l *lab) products(rows int, faulty bool) string {
	return l.file(fmt.Sprintf("products-%d-%t.csv", rows, faulty), func(w io.Writer, random *rand.Rand) {
		fmt.Fprintln(w, "sku,name,price,stock,components")
		for i := range rows {
			stock, components := random.IntN(500), ""
			if i%10 == 0 {
				components = fmt.Sprintf("SKU-%07d|SKU-%07d|SKU-%07d", i+1, i+2, i+3)
			}
			if faulty && i%100 == 57 {
				stock = -1
			}
			fmt.Fprintf(w, "SKU-%07d,%s,%d.%02d,%d,%s\n",
				i, phrase(random, 30), random.IntN(500), random.IntN(100), stock, components)
		}
	})
}

// shuffled is a CSV file's rows in a random order.
func (l *lab) shuffled(path string) string {
	return l.file("shuffled-"+filepath.Base(path), func(w io.Writer, random *rand.Rand) {
		lines := slices.Collect(strings.Lines(string(must(os.ReadFile(path)))))
		rows := lines[1:]
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		fmt.Fprint(w, strings.Join(lines, ""))
	})
}

// readCSV yields a file's rows after the header, as a baseline reads them.
func readCSV(path string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		f := must(os.Open(path))
		defer f.Close()
		r := csv.NewReader(bufio.NewReaderSize(f, 1<<16))
		must(r.Read())
		for {
			row, err := r.Read()
			if err == io.EOF || !yield(must(row, err)) {
				return
			}
		}
	}
}
