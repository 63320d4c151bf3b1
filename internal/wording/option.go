package wording

import (
	"regexp"
	"strconv"
	"strings"
)

// Option names a setting of an upload or a command in a message: "the option
// `encoding=windows-1252`". name is spelled as in YAML and the HTTP API; value may be "".
//
// Messages are stored and then shown by any front end, so they name no flag or
// form field. A front end puts its own spelling in with [Respell].
func Option(name, value string) string {
	if value == "" {
		return "the option `" + name + "`"
	}
	if !plainValue.MatchString(value) {
		value = strings.ReplaceAll(strconv.Quote(value), "`", `\x60`)
	}
	return "the option `" + name + "=" + value + "`"
}

var (
	plainValue = regexp.MustCompile("^[^`\"\\pC]+$")
	option     = regexp.MustCompile("the option `([a-z_]+)(?:=([^`]+))?`")
)

// Respell replaces each [Option] in a message with what spell makes of it.
func Respell(message string, spell func(name, value string) string) string {
	return option.ReplaceAllStringFunc(message, func(mention string) string {
		match := option.FindStringSubmatch(mention)
		name, value := match[1], match[2]
		if strings.HasPrefix(value, `"`) {
			if unquoted, err := strconv.Unquote(value); err == nil {
				value = unquoted
			}
		}
		return spell(name, value)
	})
}
