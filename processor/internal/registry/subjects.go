package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/format"
)

// Subjects returns the registry as sinks see it. Its methods wait out an outage, until ctx ends.
func (c *Client) Subjects(ctx context.Context) format.Subjects { return subjects{c, ctx} }

type subjects struct {
	*Client
	ctx context.Context
}

func (s subjects) Register(subject string, schema format.Schema) (int32, error) {
	var id int
	offered := sr.Schema{Schema: schema.Text()}
	if err := offered.Type.UnmarshalText([]byte(schema.Codec().Title())); err != nil {
		return 0, fmt.Errorf("registering its schema under the subject %s: %w", subject, err)
	}
	err := s.persist(s.ctx, func(ctx context.Context) (err error) {
		id, err = s.api.RegisterSchema(ctx, subject, offered, -1, -1)
		switch answer, _ := errors.AsType[*sr.ResponseError](err); {
		case err == nil && id == 0:
			return errNoSchema
		case answer == nil:
			return err
		case answer.StatusCode == http.StatusForbidden || answer.ErrorCode == codeNotPermitted:
			// Whoever may only read can still use a schema that someone else has registered.
			found, lookupErr := s.api.LookupSchema(ctx, subject, offered)
			id = found.ID
			if lookupErr == nil && id != 0 {
				return nil
			} else if lookupErr != nil && !isFinal(judge(lookupErr)) && !says(lookupErr, codeNoSubject, codeNoSchema) {
				return lookupErr
			}
		case answer.StatusCode == http.StatusConflict && answer.ErrorCode != 0:
			return refusal{fmt.Errorf("it is incompatible with the subject's earlier versions; change the schema, or name another subject (%w)", plain(err))}
		}
		return refusedRequest(err)
	})
	if err != nil {
		return 0, fmt.Errorf("registering its schema under the subject %s: %w", subject, err)
	}
	return int32(id), nil
}

func (s subjects) Latest(subject string) (format.Registered, error) {
	var latest sr.SubjectSchema
	var found answer
	err := s.persist(s.ctx, func(ctx context.Context) (err error) {
		latest, err = s.api.SchemaByVersion(ctx, subject, -1)
		if says(err, codeNoSubject, codeNoVersion) {
			return absent{errors.New("the registry has no such subject; register a schema there, or give the sink a schema file")}
		} else if err != nil {
			return refusedRequest(err)
		}
		found, err = s.complete(ctx, latest.Schema, "it")
		return err
	})
	err = errors.Join(err, found.err)
	if err != nil {
		return format.Registered{}, fmt.Errorf("fetching the latest schema of the subject %s: %w", subject, err)
	}
	return format.Registered{ID: int32(latest.ID), Schema: found.schema}, nil
}

// refusedRequest marks the registry's own word that a request is invalid.
func refusedRequest(err error) error {
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok && answer.ErrorCode != 0 &&
		(answer.StatusCode == http.StatusUnprocessableEntity || answer.StatusCode == http.StatusBadRequest) {
		return refusal{fmt.Errorf("the registry refuses it (%w)", plain(err))}
	}
	return err
}
