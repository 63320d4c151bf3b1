// Package environ reads ${NAME} and ${NAME:-default} from the environment, and
// keeps the values out of messages.
package environ

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// A Part of a text is literal, or a variable.
type Part struct {
	Text string // the literal text, or the variable's default
	Name string // "" for literal text

	optional bool // it has a default, perhaps an empty one
}

var variablePattern = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(:-[^{}]*)?\}`)

// Parse splits a text at its variables. "$${" stands for a literal "${".
func Parse(text string) ([]Part, error) {
	var parts []Part
	for {
		at := strings.Index(text, "${")
		switch {
		case at < 0:
			return append(parts, Part{Text: text}), nil
		case at > 0 && text[at-1] == '$':
			parts = append(parts, Part{Text: text[:at] + "{"})
			text = text[at+2:]
			continue
		}
		m := variablePattern.FindStringSubmatch(text[at:])
		if m == nil {
			return nil, fmt.Errorf(`a variable is written ${NAME} or ${NAME:-default}; for a plain "${" write "$${"`)
		}
		fallback, optional := strings.CutPrefix(m[2], ":-")
		parts = append(parts, Part{Text: text[:at]}, Part{Text: fallback, Name: m[1], optional: optional})
		text = text[at+len(m[0]):]
	}
}

// Value returns the part's text. A variable that is empty counts as unset.
func (p Part) Value() (string, error) {
	if p.Name == "" {
		return p.Text, nil
	}
	if value := os.Getenv(p.Name); value != "" {
		return value, nil
	}
	if !p.optional {
		return "", fmt.Errorf("the environment variable %s is not set in the process that runs the step", p.Name)
	}
	return p.Text, nil
}

// Expand joins the parts' values.
func Expand(parts []Part) (string, error) {
	var text strings.Builder
	for _, p := range parts {
		value, err := p.Value()
		if err != nil {
			return "", err
		}
		text.WriteString(value)
	}
	return text.String(), nil
}
