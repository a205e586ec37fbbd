package record

// Field is a top-level field name that a topology mentions, and the column that holds it in every Record.
type Field struct {
	Name   string
	Column int
}

// Fields gives each name of a topology its column. It is filled while the file is read, and then only read.
type Fields struct {
	byName map[string]*Field
}

// Named returns the one Field of that name.
func (fs *Fields) Named(name string) *Field {
	f := fs.byName[name]
	if f == nil {
		if fs.byName == nil {
			fs.byName = map[string]*Field{}
		}
		f = &Field{Name: name, Column: len(fs.byName)}
		fs.byName[name] = f
	}
	return f
}

// Len returns the number of columns.
func (fs *Fields) Len() int { return len(fs.byName) }
