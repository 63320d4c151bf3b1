package spec

import "github.com/rowstep/rowstep/importer"

// readingFields are the keys of an importer that say how a sheet becomes records.
func (f *file) readingFields() fields {
	c := &f.config
	return fields{
		"columns":         fixed(named(columnFields(&importer.Column{}), f.readColumn)),
		"key":             texts(&c.Key),
		"group_by":        text(&c.GroupBy),
		"unknown_columns": choice(&c.UnknownColumns, importer.WarnUnknown, importer.IgnoreUnknown, importer.RefuseUnknown),
		"validate":        list(f.readRule),
	}
}

func columnFields(c *importer.Column) fields {
	return fields{
		"name":    text(&c.Name),
		"title":   text(&c.Title),
		"aliases": texts(&c.Aliases),
		"type": choice(&c.Type, importer.Text, importer.Integer, importer.Decimal, importer.Boolean,
			importer.Date, importer.Datetime, importer.List),
		"required":   boolean(&c.Required),
		"default":    text(&c.Default),
		"fill_down":  boolean(&c.FillDown),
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
