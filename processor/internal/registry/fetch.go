package registry

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/codecs"
)

// Bounds on one schema, with all that it refers to.
const (
	maxReferences  = 256
	maxSchemaBytes = 4 << 20
)

var (
	errNoSchema = errors.New("the answer holds no schema")
	errTooLarge = fmt.Errorf("it has more than %d references, or more than %d bytes with them", maxReferences, maxSchemaBytes)
)

func (c *Client) byID(ctx context.Context, id int32) (answer, error) {
	schema, err := c.api.SchemaByID(ctx, int(id))
	if says(err, codeNoSchema) {
		return answer{}, absent{format.UnknownID(id)}
	} else if err != nil {
		return answer{}, err
	}
	return c.complete(ctx, schema, fmt.Sprintf("the schema with id %d", id))
}

// complete fetches what a schema refers to, and parses it. Messages call it what.
func (c *Client) complete(ctx context.Context, schema sr.Schema, what string) (answer, error) {
	if schema.Schema == "" {
		return answer{}, errNoSchema
	}
	codec := codecs.OfSchemaType(schema.Type.String())
	if codec == nil {
		kind := "a JSON Schema"
		if schema.Type == sr.TypeProtobuf {
			kind = "Protobuf"
		}
		known, _ := codecs.SchemaFormats()
		return answer{err: fmt.Errorf("%s is %s, and weir knows only %s schemas", what, kind, known)}, nil
	}
	g := gathering{api: c.api, what: what, seen: map[sr.SubjectVersion]bool{}, bytes: len(schema.Schema)}
	var parsed format.Schema
	err := g.gather(sr.WithParams(ctx, sr.ShowDeleted), schema.References)
	if err == nil {
		parsed, err = codec.ParseSchema(schema.Schema, g.texts...)
	} else if !errors.Is(err, errTooLarge) {
		return answer{}, err
	}
	if err != nil {
		return answer{err: fmt.Errorf("%s cannot be used: %w", what, err)}, nil
	}
	return answer{schema: parsed, bytes: g.bytes}, nil
}

// gathering collects the schemas that one refers to, each once and after those that it refers to itself.
type gathering struct {
	api   *sr.Client
	what  string
	seen  map[sr.SubjectVersion]bool
	texts []string
	bytes int
}

func (g *gathering) gather(ctx context.Context, references []sr.SchemaReference) error {
	for _, ref := range references {
		key := sr.SubjectVersion{Subject: ref.Subject, Version: ref.Version}
		if g.seen[key] {
			continue
		}
		g.seen[key] = true
		if len(g.seen) > maxReferences || g.bytes > maxSchemaBytes {
			return errTooLarge
		}
		found, err := g.api.SchemaByVersion(ctx, ref.Subject, ref.Version)
		switch {
		case says(err, codeNoSubject, codeNoVersion):
			return absent{fmt.Errorf("%s refers to version %d of the subject %s, which the registry does not have", g.what, ref.Version, ref.Subject)}
		case err != nil:
			return err
		case found.Schema.Schema == "":
			return errNoSchema
		}
		g.bytes += len(found.Schema.Schema)
		if err := g.gather(ctx, found.References); err != nil {
			return err
		}
		g.texts = append(g.texts, found.Schema.Schema)
	}
	return nil
}
