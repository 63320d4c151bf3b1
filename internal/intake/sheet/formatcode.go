package sheet

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A token is one element of a number format's code.
type token struct {
	kind tokenKind
	text string
}

type tokenKind uint8

const (
	literalToken   tokenKind = iota
	digitToken               // 0, # or ?
	pointToken               // .
	commaToken               // ,
	percentToken             // %
	dateToken                // yyyy or hh, in lower case
	elapsedToken             // [h]
	conditionToken           // <=999, without its brackets
	currencyToken            // [$€-407]
	generalToken             // General, or @
	notationToken            // the E+ of an exponent or the / of a fraction
)

// splitCode returns the tokens of each section of a format's code, without
// colours, locales and padding. xuri/nfp will not do: it takes a digit inside
// quotes for a placeholder, and the letters of any word for a date.
func splitCode(code string) [][]token {
	sections := [][]token{nil}
	for code != "" {
		if code[0] == ';' {
			sections = append(sections, nil)
			code = code[1:]
			continue
		}
		var t token
		t, code = cutToken(code)
		if t.text != "" {
			last := len(sections) - 1
			sections[last] = append(sections[last], t)
		}
	}
	return sections
}

var symbolKinds = map[rune]tokenKind{
	'0': digitToken, '#': digitToken, '?': digitToken, '.': pointToken, ',': commaToken, '%': percentToken,
	'@': generalToken, '/': notationToken,
}

// cutToken takes the first token off a code. One that shows nothing has no text.
func cutToken(code string) (t token, rest string) {
	first, size := utf8.DecodeRuneInString(code)
	rest = code[size:]
	switch {
	case first == '"':
		t.text, rest, _ = strings.Cut(rest, `"`)
		return t, rest
	case first == '[':
		inside, rest, _ := strings.Cut(rest, "]")
		return bracketToken(inside), rest
	case first == '\\' || first == '_' || first == '*':
		_, size = utf8.DecodeRuneInString(rest)
		if first == '\\' {
			t.text = rest[:size]
		}
		return t, rest[size:]
	case hasPrefixFold(code, "e+") || hasPrefixFold(code, "e-") && strings.IndexAny(code, "0#") == len("e-"):
		return token{notationToken, code[:2]}, code[2:]
	case halfDayLength(code) > 0:
		return t, code[halfDayLength(code):]
	case unicode.Is(unicode.Latin, first):
		return cutWord(code)
	default:
		return token{symbolKinds[first], code[:size]}, rest
	}
}

func bracketToken(inside string) token {
	switch {
	case inside == "":
		return token{}
	case strings.IndexByte("<>=", inside[0]) >= 0:
		return token{conditionToken, inside}
	case inside[0] == '$':
		symbol, _, _ := strings.Cut(inside[1:], "-")
		return token{currencyToken, symbol}
	case strings.Trim(inside, "hmsHMS") == "":
		return token{elapsedToken, inside}
	default:
		return token{}
	}
}

// cutWord takes a run of letters off a code. It is part of a date only if all
// its letters can be, so that "Standard", the German for General, is none.
func cutWord(code string) (t token, rest string) {
	end := len(code)
	for i, r := range code {
		if !unicode.Is(unicode.Latin, r) || i > 0 && halfDayLength(code[i:]) > 0 {
			end = i
			break
		}
	}
	const dateLetters = "ymdhs" + "egb" + "tz" // then those of eras, and the T and Z of ISO 8601
	switch word := strings.ToLower(code[:end]); {
	case word == "general":
		return token{generalToken, word}, code[end:]
	case strings.Trim(word, dateLetters) == "" && strings.Trim(word, "tz") != "":
		return token{dateToken, word}, code[end:]
	default:
		return token{literalToken, code[:end]}, code[end:]
	}
}

// halfDayLength returns the length of the AM/PM that code starts with, or 0.
func halfDayLength(code string) int {
	for _, marker := range [...]string{"am/pm", "a/p"} {
		if hasPrefixFold(code, marker) {
			return len(marker)
		}
	}
	return 0
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
