package sheet

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/wording"
)

var (
	jsonObjectStart = regexp.MustCompile(`^\s*(\{\s*\}\s*)*\{\s*"([^"\\]|\\.)*"\s*:`)
	jsonArrayStart  = regexp.MustCompile(`^\s*\[\s*\{\s*"`)
)

// A jsonLines is a file with one JSON object on each line.
type jsonLines struct {
	textFile
	header  []Cell
	columns map[string]int // by key
}

// openJSONLines reads the whole file, since any line may bring a new key.
func openJSONLines(text textFile) (*File, error) {
	f := &jsonLines{textFile: text, columns: map[string]int{}}
	var lastUse []int // by column, the last line that had its key
	headerBytes := 0
	err := f.eachLine(func(line int, object []byte) error {
		if err := f.checkLine(line, object); err != nil {
			return err
		}
		return eachMember(line, string(object), func(key, _ string) error {
			column, known := f.columns[key]
			if !known {
				column = len(f.header)
				f.header = append(f.header, textCell(strings.Clone(key)))
				f.columns[f.header[column].Text] = column
				lastUse = append(lastUse, 0)
				headerBytes += len(key)
			}
			switch {
			case column >= MaxColumns || headerBytes > MaxRowBytes:
				return tooLarge("columns", MaxColumns, "by line %d the file has more keys than the limit of %s, or of %s",
					line, wording.Number(MaxColumns), wording.Bytes(MaxRowBytes))
			case lastUse[column] == line:
				return invalidJSON(line, fmt.Errorf("it has the key %s twice", wording.Quote(key)))
			}
			lastUse[column] = line
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return &File{Sheets: []*Sheet{{Keyed: true, scan: f.scan}}}, nil
}

func invalidJSON(line int, cause error) error {
	message := fmt.Sprintf("is not one whole JSON object, as each line of JSON Lines must be: %v", cause)
	return lineError(CodeInvalidJSON, line, message, "cause", cause.Error())
}

// eachLine calls read for the lines that are not blank, without the space around them.
func (f *jsonLines) eachLine(read func(line int, text []byte) error) error {
	lines := bufio.NewScanner(f.reader())
	lines.Buffer(make([]byte, blockSize), MaxRowBytes+len("\r\n"))
	line := 1
	// After an error of the reader, a Scanner still gives the part of a line that it has.
	for ; lines.Scan() && lines.Err() == nil; line++ {
		if line > MaxRows {
			return tooManyLines()
		}
		if text := bytes.Trim(lines.Bytes(), jsonSpace); len(text) > 0 {
			if err := read(line, text); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return lineTooLong(line)
	}
	return lines.Err()
}

func (f *jsonLines) checkLine(line int, object []byte) error {
	if err := f.checkText(string(object), line); err != nil {
		return err
	}
	if !json.Valid(object) {
		return invalidJSON(line, json.Unmarshal(object, new(json.RawMessage)))
	}
	if object[0] != '{' {
		return invalidJSON(line, errors.New("it is a value of another kind"))
	}
	return nil
}

func (f *jsonLines) scan(yield func(Row) bool) error {
	cells := withoutBlankEnd(slices.Clone(f.header))
	if len(cells) > 0 && !yield(Row{Cells: cells}) {
		return nil
	}
	err := f.eachLine(func(line int, object []byte) error {
		cells = cells[:0]
		err := eachMember(line, string(object), func(key, value string) error {
			column, known := f.columns[key]
			cell, err := jsonCell(value)
			switch {
			case !known:
				return invalidJSON(line, errChanged)
			case err != nil:
				return invalidJSON(line, err)
			case len(cell.Text) > MaxCellBytes:
				return cellTooLong(line, column)
			}
			for len(cells) <= column {
				cells = append(cells, Cell{})
			}
			cells[column] = cell
			return nil
		})
		cells = withoutBlankEnd(cells)
		if err == nil && len(cells) > 0 && !yield(Row{Number: line, Cells: cells}) {
			return errStopped
		}
		return err
	})
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}
