package format

import "fmt"

// Registered is a schema, and the id that frames name it by.
type Registered struct {
	ID     int32
	Schema Schema
}

// Schemas is a registry as the reader of one partition sees it.
type Schemas interface {
	// ByID returns the schema that the record at an offset names. Any error but Pending is that record's fault.
	ByID(id int32, offset int64) (Schema, error)
}

// Pending says that the record at Offset cannot be judged yet, and must be offered again.
type Pending struct{ Offset int64 }

func (p Pending) Error() string {
	return fmt.Sprintf("the schema of the record at offset %d has yet to be fetched", p.Offset)
}

// UnknownID is the error for an id that the registry does not have.
type UnknownID int32

func (id UnknownID) Error() string {
	return fmt.Sprintf("the registry has no schema with id %d; check that the producer uses the same registry", int32(id))
}

// Subjects is a registry as sinks see it.
type Subjects interface {
	Register(subject string, schema Schema) (id int32, err error)
	Latest(subject string) (Registered, error)
}

// Catalog is a registry in memory, for runs without a network. It judges no compatibility. The zero value is empty.
// It is for one goroutine while anything is being registered.
type Catalog struct {
	// Lenient makes Latest give no schema for an unknown subject, and a sink that is bound to none writes JSON.
	Lenient bool

	schemas []Schema // by id, from 1
	ids     map[string]int32
	latest  map[string]int32
}

// Register makes schema the latest version of subject. Equal schemas share an id.
func (c *Catalog) Register(subject string, schema Schema) (int32, error) {
	if c.ids == nil {
		c.ids = map[string]int32{}
		c.latest = map[string]int32{}
	}
	text := schema.Text()
	if c.ids[text] == 0 {
		c.schemas = append(c.schemas, schema)
		c.ids[text] = int32(len(c.schemas))
	}
	c.latest[subject] = c.ids[text]
	return c.ids[text], nil
}

// Latest implements Subjects.
func (c *Catalog) Latest(subject string) (Registered, error) {
	id := c.latest[subject]
	if id == 0 && c.Lenient {
		return Registered{}, nil
	}
	if id == 0 {
		return Registered{}, fmt.Errorf("no schema is known for the subject %s; name a schema file", subject)
	}
	return Registered{id, c.schemas[id-1]}, nil
}

// ByID implements Schemas.
func (c *Catalog) ByID(id int32, _ int64) (Schema, error) {
	if id < 1 || int(id) > len(c.schemas) {
		return nil, UnknownID(id)
	}
	return c.schemas[id-1], nil
}
