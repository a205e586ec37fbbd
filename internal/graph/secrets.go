package graph

// NeedsSecrets returns an error that names a secret which could not be read, or nil. Without it the graph can be
// shown, but it can neither run nor be compared with what a cluster has stored.
func (g *Graph) NeedsSecrets() error {
	missing := g.Secrets.Missing()
	if len(missing) > 0 {
		return missing[0]
	}
	return nil
}
