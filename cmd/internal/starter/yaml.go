package starter

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// writeHeading writes the comments with which an importer starts: how to run it, and the notes.
func (p *profile) writeHeading(b *strings.Builder, origin, name string) {
	fmt.Fprintf(b, "# %s: look them over, then run\n#   rowstep run %s.yaml %s\n", origin, name, p.arguments())
	for _, note := range p.notes {
		b.WriteString("# Note: " + printable(note) + "\n")
	}
}

// arguments spells the file and the options that reading it takes.
func (p *profile) arguments() string {
	o := p.read
	all := []string{shellWord(p.fileName)}
	add := func(name, value string) {
		if value != "" {
			all = append(all, asFlag(name, value))
		}
	}
	addNumber := func(name string, n int) {
		if n > 0 {
			add(name, strconv.Itoa(n))
		}
	}
	addSwitch := func(name string, on bool) {
		if on {
			all = append(all, asFlag(name, ""))
		}
	}
	add("sheet", o.Sheet)
	add("delimiter", o.Delimiter)
	add("quote", o.Quote)
	add("escape", o.Escape)
	add("encoding", o.Encoding)
	add("decimal", o.Decimal)
	add("date_order", o.DateOrder)
	add("timezone", o.Timezone)
	add("hidden_rows", o.HiddenRows)
	add("struck_rows", o.StruckRows)
	addNumber("century", o.Century)
	addNumber("header_row", o.HeaderRow)
	addSwitch("no_header", o.NoHeader)
	addSwitch("all_rows", o.AllRows)
	addSwitch("ragged_lines", o.RaggedLines)
	return strings.Join(all, " ")
}

// asFlag spells a read option for the command line.
func asFlag(name, value string) string {
	flag := "--" + strings.ReplaceAll(name, "_", "-")
	if value == "" {
		return flag
	}
	return flag + " " + shellWord(value)
}

var (
	plainWord   = regexp.MustCompile(`^[\pL\pN_./,+-]+$`)
	plainScalar = regexp.MustCompile(`^[\pL_]([\pL\pN_ ]*[\pL\pN_])?$`)
	yamlWords   = strings.Fields("true false null yes no on off y n")
)

func shellWord(text string) string {
	if text == "\t" {
		return "tab"
	}
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(printable(text), "'", `'\''`) + "'"
}

// printable returns a text that stays within its comment's line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}

// comment returns what follows a line's content: nothing for no text.
func comment(text string) string {
	if text == "" {
		return ""
	}
	return "  # " + printable(text)
}

// scalar spells a text for YAML. A space goes into "${", which would be taken for
// a variable; a header matches whatever its spacing.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !slices.Contains(yamlWords, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$ {")) // YAML has all of Go's escapes
}

func sequence(texts []string) string {
	spelled := make([]string, len(texts))
	for i, text := range texts {
		spelled[i] = scalar(text)
	}
	return "[" + strings.Join(spelled, ", ") + "]"
}

// wrapped lists names for a step, on lines of moderate length.
func wrapped(names []string, spell func(string) string) string {
	const longest, indent = 72, "        "
	var b strings.Builder
	length := 0
	for i, name := range names {
		name = spell(name)
		length += len(name) + 2
		if i > 0 && length > longest {
			b.WriteString(",\n" + indent)
			length = len(name)
		} else if i > 0 {
			b.WriteString(", ")
		}
		b.WriteString(name)
	}
	return b.String()
}
