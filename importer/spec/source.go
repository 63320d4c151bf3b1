package spec

import (
	"errors"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/plan"
)

func sourceFields(s *importer.Source) fields {
	r := &s.Read
	return fields{
		"files":        texts(&s.Files),
		"tenant":       text(&s.Tenant),
		"sheet":        text(&r.Sheet),
		"header_row":   integer(&r.HeaderRow, 1),
		"no_header":    boolean(&r.NoHeader),
		"delimiter":    text(&r.Delimiter),
		"quote":        text(&r.Quote),
		"escape":       text(&r.Escape),
		"encoding":     text(&r.Encoding),
		"decimal":      text(&r.Decimal),
		"date_order":   text(&r.DateOrder),
		"century":      integer(&r.Century, 1),
		"timezone":     text(&r.Timezone),
		"map":          textMap(&r.Map),
		"set":          textMap(&r.Set),
		"only":         texts(&r.Only),
		"hidden_rows":  text(&r.HiddenRows),
		"struck_rows":  text(&r.StruckRows),
		"all_rows":     boolean(&r.AllRows),
		"ragged_lines": boolean(&r.RaggedLines),
	}
}

func (f *file) readSources(n *node) error {
	if n.kind != mappingKind {
		return n.want("a mapping from each source's name to its options")
	}
	for _, child := range n.children {
		s := importer.Source{Name: child.key.text}
		if err := sourceFields(&s).read(child); err != nil {
			return err
		}
		f.config.Sources = append(f.config.Sources, s)
	}
	return nil
}

// checkSources holds each source's options against the importer, so that a
// mistake shows when the file is loaded, with its place.
func checkSources(root *node, p *plan.Plan) error {
	for _, s := range p.Sources {
		if wrong, ok := errors.AsType[*intake.OptionError](intake.CheckOptions(p, s.Read)); ok {
			return root.child("sources").child(s.Name).descend(wrong.Option).errorf("%s: %w", wrong.Option, wrong.Err)
		}
	}
	return nil
}
