package registry

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/format"
)

// History returns a subject's schemas from the latest back, and none for a subject that is not there. Nil stands for
// one that cannot be used, and for all beyond the first most. It does not wait out an outage.
func (c *Client) History(ctx context.Context, subject string, most int) ([]format.Schema, error) {
	failed := func(err error) error {
		return fmt.Errorf("asking the registry for the subject %s: %w", subject, plain(judge(err)))
	}
	versions, err := c.api.SubjectVersions(ctx, subject)
	if says(err, codeNoSubject) {
		return nil, nil
	} else if err != nil {
		return nil, failed(err)
	}
	var history []format.Schema
	for _, version := range slices.Backward(slices.Sorted(slices.Values(versions))) {
		if len(history) == most {
			return append(history, nil), nil
		}
		schema, err := c.api.SchemaByVersion(ctx, subject, version)
		if err != nil {
			return nil, failed(err)
		}
		found, err := c.complete(ctx, schema.Schema, fmt.Sprintf("version %d", version))
		if err != nil {
			return nil, failed(err)
		}
		history = append(history, found.schema)
	}
	return history, nil
}
