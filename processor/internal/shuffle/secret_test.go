package shuffle

import (
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
)

func TestRecordsFromBeforeKeysWereConcealedAreRead(t *testing.T) {
	const written = `by [hmac_sha256(k, "hunter2")]`
	earlier := &graph.Node{Kind: "aggregate", Traits: step.Traits{Definition: written}}
	now := &graph.Node{Kind: "aggregate", Traits: step.Traits{Definition: `by [hmac_sha256(k, secret("digest:00"))]`}, RevealedDefinition: written}
	for _, writer := range []*graph.Node{earlier, now} {
		if err := ReaderOf(now).Read(FormatOf(writer).StartMove(nil), nil, nil); err != nil {
			t.Errorf("written for %s: %v", writer.Traits.Definition, err)
		}
	}
}
