package httpstep

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan/scope"
)

func (c *compiler) compileForm(r Request) error {
	if strings.TrimSpace(r.Body) != "" {
		return within("form", errors.New("takes the place of body; keep one"))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Form)) {
		t, err := c.template(r.Form[name])
		if err != nil {
			return within("form."+name, err)
		}
		c.endpoint.form = append(c.endpoint.form, namedTemplate{name, t})
		c.endpoint.secrets.addField(name, r.Form[name])
	}
	return nil
}

// encodeForm leaves out the fields of absent columns, as a JSON body does.
func (e *endpoint) encodeForm(at scope.At) ([]byte, error) {
	values := url.Values{}
	for _, field := range e.form {
		if e.leavesOut(at.Import, field.value) {
			continue
		}
		text, err := field.value.text(at)
		if err != nil {
			return nil, err
		}
		values.Set(field.name, text)
	}
	return []byte(values.Encode()), nil
}
