package dialect

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

func (c *Column) fitUUID(v Value) (Value, *Misfit) {
	digits := strings.ToLower(strings.ReplaceAll(strings.Trim(v.String(), "{}"), "-", ""))
	if _, err := hex.DecodeString(digits); err != nil || len(digits) != 32 {
		return v, c.wrongType("a UUID")
	}
	return String(digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]), nil
}

func (c *Column) fitJSON(v Value) (Value, *Misfit) {
	text := v.Text
	if v.Kind == List {
		array, _ := json.Marshal(record.Elements(v.Text)) // strings cannot fail
		text = string(array)
	}
	if !json.Valid([]byte(text)) {
		return v, c.wrongType("JSON")
	}
	return Value{Kind: JSON, Text: text}, nil
}

// fitBytes reads bytes as [Value.String] spells them, and takes any other text as its own bytes.
func fitBytes(v Value) Value {
	if v.Kind == Blob {
		return v
	}
	text := v.Plain().String()
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		if bytes, err := hex.DecodeString(digits); err == nil {
			text = string(bytes)
		}
	}
	return Value{Kind: Blob, Text: text}
}

var elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// fitArray takes a list element by element. A text is an array as the database spells it.
func (c *Column) fitArray(v Value) (Value, *Misfit) {
	if v.Kind != List {
		if !strings.HasSuffix(v.Text, "}") {
			return v, c.needsType(record.List)
		}
		return Value{Kind: Array, Text: v.Text}, nil
	}
	elements, of := record.Elements(v.Text), Text
	for i, element := range elements {
		fitted, misfit := c.Element.Fit(String(element))
		if misfit != nil {
			if misfit.Facts.Code == CodeNeedsType { // a list's elements have no type to give
				misfit = c.wrongType("written as 1250.5 or 2026-03-25 are")
			}
			misfit.Predicate = fmt.Sprintf("has %s, which %s", wording.Quote(element), misfit.Predicate)
			return v, misfit
		}
		of = fitted.Kind
		elements[i] = `"` + elementEscaper.Replace(fitted.String()) + `"`
	}
	return Value{Kind: Array, Of: of, Text: "{" + strings.Join(elements, ",") + "}"}, nil
}

// arrayElements takes apart an array of one dimension. It reports false for any other
// text, and for an array with a null in it.
func arrayElements(array string) ([]string, bool) {
	if len(array) < 2 || array[0] != '{' || array[len(array)-1] != '}' {
		return nil, false
	}
	elements := []string{}
	for rest := array[1 : len(array)-1]; rest != ""; {
		if rest[0] != '"' {
			var element string
			element, rest, _ = strings.Cut(rest, ",")
			if element == "NULL" || strings.HasPrefix(element, "{") {
				return nil, false
			}
			elements = append(elements, element)
			continue
		}
		var element []byte
		end := 1
		for ; end < len(rest) && rest[end] != '"'; end++ {
			if rest[end] == '\\' && end+1 < len(rest) {
				end++
			}
			element = append(element, rest[end])
		}
		elements = append(elements, string(element))
		rest = rest[min(end+2, len(rest)):]
	}
	return elements, true
}

// jsonElements takes apart a JSON array of texts, numbers or truth values.
func jsonElements(array string) ([]string, bool) {
	var raw []json.RawMessage
	if json.Unmarshal([]byte(array), &raw) != nil {
		return nil, false
	}
	elements := make([]string, len(raw))
	for i, element := range raw {
		if json.Unmarshal(element, &elements[i]) != nil {
			elements[i] = string(element)
		}
	}
	return elements, true
}

// AppendJSONText appends a JSON string. It leaves bytes that are not UTF-8 as they are,
// which encoding/json would not.
func AppendJSONText(b []byte, text string) []byte {
	b = append(b, '"')
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			b = fmt.Appendf(b, `\u%04x`, c)
		} else {
			b = append(b, c)
		}
	}
	return append(b, '"')
}
