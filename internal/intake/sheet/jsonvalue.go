package sheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

const jsonSpace = " \t\r\n"

var errChanged = errors.New("the file changed while it was read")

// eachMember calls read with each key of an object that [json.Valid] has passed,
// and the JSON of its value. encoding/json gives the keys in order only through
// its tokens, at many times the cost.
func eachMember(line int, object string, read func(key, value string) error) error {
	for rest := object[1:]; ; {
		rest = strings.TrimLeft(rest, jsonSpace+",")
		if strings.HasPrefix(rest, "}") {
			return nil
		}
		var quotedKey, value string
		quotedKey, rest = cutJSONValue(rest)
		value, rest = cutJSONValue(strings.TrimLeft(rest, jsonSpace+":"))
		if value == "" || rest == "" {
			return invalidJSON(line, errChanged)
		}
		key, err := jsonString(quotedKey)
		if err != nil {
			return invalidJSON(line, err)
		}
		if err := read(key, value); err != nil {
			return err
		}
	}
}

// cutJSONValue splits text after the value that it starts with.
func cutJSONValue(text string) (value, rest string) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && (c == ',' || c == ':' || c == '}' || c <= ' '):
			return text[:i], text[i:]
		}
	}
	return text, ""
}

func jsonString(quoted string) (string, error) {
	if len(quoted) >= 2 && strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	var text string
	if err := json.Unmarshal([]byte(quoted), &text); err != nil {
		return "", err
	}
	// encoding/json puts this in place of half a character, without an error.
	const replacement = "\ufffd"
	written := strings.Count(quoted, replacement) + strings.Count(strings.ToLower(quoted), `\ufffd`)
	if strings.Count(text, replacement) > written {
		return "", errors.New(`a \u escape in it is half of a character`)
	}
	return text, nil
}

func textCell(text string) Cell {
	if text == "" {
		return Cell{}
	}
	return Cell{Text: text, Kind: Text}
}

// jsonCell takes the JSON of one value.
func jsonCell(value string) (Cell, error) {
	switch value[0] {
	case '"':
		text, err := jsonString(value)
		return textCell(text), err
	case 'n':
		return Cell{}, nil
	case 't':
		return Cell{Text: "TRUE", Kind: Bool}, nil
	case 'f':
		return Cell{Text: "FALSE", Kind: Bool}, nil
	case '[', '{':
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(value)); err != nil || compact.String() == "[]" {
			return Cell{}, err
		}
		if value[0] == '[' {
			return Cell{Text: compact.String(), Kind: List}, nil
		}
		return textCell(compact.String()), nil
	default:
		return jsonNumber(value), nil
	}
}

// jsonNumber keeps every digit. A number with an absurd exponent stays text.
func jsonNumber(number string) Cell {
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		const most = 1000
		exponent, err := strconv.Atoi(number[e+1:])
		if err != nil || exponent < -most || exponent > most || e > most {
			return textCell(number)
		}
		value, err := decimal.NewFromString(number)
		if err != nil {
			return textCell(number)
		}
		number = value.String()
	}
	cell := Cell{Text: number, Kind: Number, exact: true}
	if strings.IndexByte(number, '.') >= 0 {
		trimmed := strings.TrimRight(number, "0")
		cell.trailingZeros = uint8(min(len(number)-len(trimmed), math.MaxUint8))
		cell.Text = strings.TrimSuffix(trimmed, ".")
	}
	if cell.Text == "-0" {
		cell.Text = "0"
	}
	return cell
}
