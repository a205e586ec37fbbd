//go:build invariants || weir_invariants || race

package invariant

// Enabled says that this build checks invariants. The tags invariants and race turn on Pebble's checks too, and
// weir_invariants only these.
const Enabled = true
