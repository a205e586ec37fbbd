package aggregate

import "bytes"

// Version 1 kept in entries what is now the value of a timer, and its timers are empty. Each entry is migrated when it is
// next needed, in the transaction that needs it. So there is no pass over state, and it may arrive in a reshard at any time.

// windowValue returns a tumbling window's entry, given the value of its timer.
func (k *tumbling) windowValue(key, value []byte) []byte {
	if value != nil && len(value) == 0 {
		return k.state.Get(key)
	}
	return value
}

// migrateWindow is windowValue for a window that is about to be written or closed.
func (k *tumbling) migrateWindow(key, value []byte) []byte {
	if value != nil && len(value) == 0 {
		value = bytes.Clone(k.state.Get(key))
		k.state.Delete(key)
	}
	return value
}

// migratePane is called as a pane's timer fires, which is before the other timers of its first window.
func (k *hopping) migratePane(group []byte, s span) {
	if k.load(k.node, k.atSpan(group, pendingTag, s)) {
		k.share.empty()
		k.absorb(k.share, k.node)
		k.state.Delete(k.atSpan(group, pendingTag, s))
		k.contribute(group, s)
	}
}
