// Package invariant stops the process when a rule that exactly-once rests on is broken. docs/internals/invariants.md
// explains each rule under its number.
//
// Every check stands behind [Enabled], which is a constant, so the compiler leaves it out of a normal build.
package invariant

import "fmt"

// Rule is an invariant's number. The numbers are kept, since failures and the manual name them.
type Rule int

// The rules.
const (
	OffsetsNeverFall         Rule = 1
	RecordsAreProcessedOnce  Rule = 2
	WatermarksNeverFall      Rule = 3
	BatchIsWhole             Rule = 4
	DiskHoldsOneCommit       Rule = 5
	StateMatchesOffset       Rule = 6
	RoleChangesWhenCommitted Rule = 7
	OnlyActiveTasksWrite     Rule = 8
	OneMembershipEpoch       Rule = 9
	RowsReachTheirShard      Rule = 10
	EpochsNeverFall          Rule = 11
	ClosedEpochsGetNoRows    Rule = 12
	OneCommitAtATime         Rule = 13
)

// Violation is the value that Fail panics with.
type Violation struct {
	Rule   Rule
	Detail string
}

func (v Violation) Error() string {
	return fmt.Sprintf("invariant %d is violated: %s; this is a bug in weir", v.Rule, v.Detail)
}

// Check calls Fail unless the rule holds.
func (r Rule) Check(holds bool, format string, args ...any) {
	if !holds {
		r.Fail(format, args...)
	}
}

// Fail panics. An error would not do: it could be taken for a failed transaction, and retried. A check that runs for
// each record calls Fail itself, since the arguments of Check are allocated even when the rule holds.
func (r Rule) Fail(format string, args ...any) { panic(Violation{r, fmt.Sprintf(format, args...)}) }
