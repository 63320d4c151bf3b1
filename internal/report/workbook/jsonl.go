package workbook

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"iter"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/spelling"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

type line struct {
	Row      int                        `json:"row"`
	State    string                     `json:"state"`
	Step     string                     `json:"step,omitempty"`
	Message  string                     `json:"message,omitempty"`
	Problems []Problem                  `json:"problems,omitempty"`
	Warnings []string                   `json:"warnings,omitempty"`
	RecordID string                     `json:"record_id,omitempty"`
	Applied  []string                   `json:"applied,omitempty"`
	Effect   string                     `json:"effect,omitempty"`
	Changes  []outcome.Change           `json:"changes,omitempty"`
	Values   map[string]json.RawMessage `json:"values"`
}

func writeLines(ctx context.Context, w io.Writer, layout *record.Layout, rows iter.Seq2[Result, error]) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	for r, err := range rows {
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		err = encoder.Encode(line{
			Row: r.Row.Number, State: r.State, Step: r.Step, Message: r.Message, Problems: r.Problems, Warnings: r.Warnings,
			RecordID: r.RecordID, Applied: r.Applied, Effect: r.Effect, Changes: r.Changes, Values: Values(layout, r.Row),
		})
		if err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// Values returns a row's values as JSON, by column name. A blank is null, an
// absent column is left out, and a cell that does not parse is its text.
func Values(layout *record.Layout, row *record.Row) map[string]json.RawMessage {
	values := make(map[string]json.RawMessage, len(layout.Columns))
	for i, c := range layout.Columns {
		switch value := row.Values[i]; {
		case !c.Present:
		case value == "" && unparsed(row, c.Cell):
			values[c.Name] = marshal(row.Cells[c.Cell])
		case value == "":
			values[c.Name] = json.RawMessage("null")
		case c.Type == record.Integer, c.Type == record.Boolean:
			values[c.Name] = json.RawMessage(value)
		case c.Fields != nil:
			values[c.Name] = marshal(objects(c.Fields, value))
		case c.Computed && !c.Derived && json.Valid([]byte(value)): // the unknown columns, as an object
			values[c.Name] = json.RawMessage(value)
		case c.Type == record.List:
			values[c.Name] = marshal(record.Elements(value))
		default:
			values[c.Name] = marshal(value)
		}
	}
	return values
}

func unparsed(row *record.Row, cell int) bool {
	return len(row.Problems) > 0 && spelling.Trim(typed(row, cell)) != ""
}

// objects returns the elements of a list that is spread over several headers.
func objects(fields []string, list string) (all []map[string]string) {
	for _, element := range record.Elements(list) {
		object := map[string]string{}
		for i, text := range strings.SplitN(element, record.FieldSeparator, len(fields)) {
			object[fields[i]] = text
		}
		all = append(all, object)
	}
	return all
}

func marshal[T string | []string | []map[string]string](value T) json.RawMessage {
	data, _ := json.Marshal(value) //nolint:errchkjson // strings always encode
	return data
}
