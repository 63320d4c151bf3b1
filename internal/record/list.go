package record

import "strings"

// In a list in canonical form, ElementSeparator stands between the elements.
// FieldSeparator stands between the fields of an element that comes from several headers.
const (
	ElementSeparator = "\x1f"
	FieldSeparator   = "\x1e"
)

// Elements returns the elements of a list in canonical form.
func Elements(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, ElementSeparator)
}

// ListOf returns the canonical form of a list with those elements.
func ListOf(elements []string) string {
	var list strings.Builder
	for _, element := range elements {
		addElement(&list, strings.ReplaceAll(element, ElementSeparator, " "))
	}
	return list.String()
}

// SplitList turns the text of a cell into a list in canonical form. It is the reverse of [JoinList].
func SplitList(text, separator string) string {
	var list strings.Builder
	list.Grow(len(text))
	for rest := strings.ReplaceAll(text, ElementSeparator, " "); rest != ""; {
		element, after, quoted := cutQuoted(rest, separator)
		if !quoted {
			element, after, _ = strings.Cut(rest, separator)
		}
		addElement(&list, element)
		rest = after
	}
	return list.String()
}

func addElement(list *strings.Builder, element string) {
	element = strings.TrimSpace(element)
	if element != "" && list.Len() > 0 {
		list.WriteString(ElementSeparator)
	}
	list.WriteString(element)
}

// JoinList returns a list in canonical form as it would be typed in a cell. An
// element that holds the separator is put in quotes, as a field of a CSV file is.
func JoinList(list, separator string) string {
	elements := Elements(list)
	for i, element := range elements {
		if needsQuotes(element, separator) {
			elements[i] = `"` + strings.ReplaceAll(element, `"`, `""`) + `"`
		}
	}
	return strings.Join(elements, separator)
}

func needsQuotes(element, separator string) bool {
	return separator != "" && strings.Contains(element, separator) || strings.HasPrefix(element, `"`)
}

// cutQuoted takes a first element that is in quotes because it needs them.
// Other quotes are part of their element.
func cutQuoted(text, separator string) (element, rest string, ok bool) {
	inner, ok := strings.CutPrefix(strings.TrimLeft(text, " "), `"`)
	if !ok {
		return "", "", false
	}
	for end := 0; end < len(inner); end++ {
		switch {
		case inner[end] != '"':
		case strings.HasPrefix(inner[end:], `""`):
			end++
		default:
			element = strings.ReplaceAll(inner[:end], `""`, `"`)
			between, rest, _ := strings.Cut(inner[end+1:], separator)
			return element, rest, strings.TrimSpace(between) == "" && needsQuotes(element, separator)
		}
	}
	return "", "", false
}
