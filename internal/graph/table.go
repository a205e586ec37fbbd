package graph

// Indexed reports whether a change of a table needs the row before it, since that may have had another key, or has
// columns that the change leaves out. Lookups then get the table through an index.
func (s *Source) Indexed() bool { return s.Key != nil || s.Debezium }

// TableDefinition describes what a table's rows and their keys depend on.
func (s *Source) TableDefinition() string {
	key := "$key"
	if s.Key != nil {
		key = s.Key.String()
	}
	if s.Debezium {
		key += ", unwrapped"
	}
	return "in " + s.Topic + " by " + key
}
