package spec

import "github.com/rowstep/rowstep/importer"

// readingFields are the keys of an importer that say how a sheet becomes records.
func (f *file) readingFields() fields {
	c := &f.config
	return fields{
		"columns":         fixed(named(columnFields(&importer.Column{}), f.readColumn)),
		"key":             texts(&c.Key),
		"group_by":        text(&c.GroupBy),
		"unknown_columns": f.readUnknownColumns,
		"exclude":         fixed(texts(&c.Exclude)),
		"repeats":         f.readRepeats,
		"sources":         fixed(f.readSources),
		"validate":        list(f.readRule),
	}
}

func (f *file) readUnknownColumns(n *node) error {
	if n.kind != mappingKind {
		return choice(&f.config.UnknownColumns, importer.WarnUnknown, importer.IgnoreUnknown, importer.RefuseUnknown)(n)
	}
	if err := (fields{"into": text(&f.config.UnknownInto)}).read(n); err != nil {
		return err
	}
	return n.require("unknown_columns", "into")
}

func (f *file) readRepeats(n *node) error {
	var policy string
	err := choice(&policy, "fail", "number")(n)
	f.config.NumberRepeats = policy == "number"
	return err
}

func columnFields(c *importer.Column) fields {
	return fields{
		"name":    text(&c.Name),
		"title":   text(&c.Title),
		"aliases": texts(&c.Aliases),
		"type": choice(&c.Type, importer.Text, importer.Integer, importer.Decimal, importer.Boolean,
			importer.Date, importer.Datetime, importer.URL, importer.List),
		"required":  boolean(&c.Required),
		"default":   text(&c.Default),
		"fill_down": boolean(&c.FillDown),
		"blank":     readBlank(&c.Blank),
		"map":       readMap(&c.Map),
		"case":      choice(&c.Case, importer.Upper, importer.Lower),
		"value":     text(&c.Value),
		"headers":   text(&c.Headers),
		"of": choice(&c.Of, importer.Text, importer.Integer, importer.Decimal, importer.Boolean,
			importer.Date, importer.Datetime),
		"min":        text(&c.Min),
		"max":        text(&c.Max),
		"pattern":    text(&c.Pattern),
		"allowed":    texts(&c.Allowed),
		"separator":  text(&c.Separator),
		"element":    text(&c.Element),
		"references": text(&c.References),
		"hint":       text(&c.Hint),
		"example":    text(&c.Example),
	}
}

// readBlank is texts, except that NULL without quotes is the word and not YAML's null.
func readBlank(to *[]string) reader {
	return list(func(n *node) error {
		if n.kind == nullKind {
			*to = append(*to, "null")
			return nil
		}
		return texts(to)(n)
	})
}

// readMap is textMap, except that null maps a text to a blank.
func readMap(to *map[string]string) reader {
	return func(n *node) error {
		if n.kind != mappingKind {
			return n.want("a mapping such as {Germany: DE}")
		}
		*to = map[string]string{}
		for _, child := range n.children {
			var value string
			if child.kind != nullKind {
				if err := text(&value)(child); err != nil {
					return err
				}
			}
			(*to)[child.key.text] = value
		}
		return nil
	}
}

func (f *file) readColumn(n *node) error {
	c := importer.Column{Name: n.text}
	if c.Name == "" {
		if err := columnFields(&c).read(n); err != nil {
			return err
		}
		if err := n.require("a column", "name"); err != nil {
			return err
		}
	}
	f.config.Columns = append(f.config.Columns, c)
	return nil
}
