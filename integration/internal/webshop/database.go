// Package webshop is the PostgreSQL database behind configs/webshop: its tables, random changes to them, and its own
// answers to the topology's questions. It runs PostgreSQL and Debezium through scripts/postgres.
package webshop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/weirstream/weir/internal/harness"
)

// Topics has the ends of the names of the topics that Debezium writes.
var Topics = []string{".public.orders", ".public.customers", ".public.ticks"}

// The tables have the default replica identity, so a change event's before is at most the primary key. No constraint
// keeps an order's customer from being deleted. Notes are stored out of line once they are long, and uncompressed.
const schema = `
create table customers (id int primary key, name text not null, country text, notes text);
alter table customers alter notes set storage external;
create table orders (id int primary key, customer_id int, status text not null, total numeric(12, 2) not null);
create table ticks (id serial primary key);
`

// Database is a running PostgreSQL with the webshop's tables.
type Database struct{ script, dir string }

// Start starts a database whose tables are empty. The caller must stop it.
func Start(ctx context.Context) (*Database, error) {
	root, err := harness.Root(ctx)
	if err != nil {
		return nil, err
	}
	// Directly in the temporary folder, since under root the server runs as a user who cannot enter a test's own.
	dir, err := os.MkdirTemp("", "weir-postgres-")
	if err != nil {
		return nil, err
	}
	d := &Database{script: filepath.Join(root, "scripts", "postgres"), dir: dir}
	if err := d.control("start"); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if _, err := d.Run(ctx, schema); err != nil {
		return nil, errors.Join(err, d.Stop())
	}
	return d, nil
}

// control is not tied to a context: a script that is killed halfway would leave its servers behind.
func (d *Database) control(verb string, args ...string) error {
	_, err := harness.Output(exec.Command(d.script, append([]string{verb, d.dir}, args...)...))
	return err
}

// Capture starts Debezium, and returns once it has read the snapshot. The topics, prefix and each of Topics, must exist.
func (d *Database) Capture(brokers, prefix string) error {
	return d.control("capture", brokers, prefix)
}

// Stop ends PostgreSQL and Debezium, and deletes their files.
func (d *Database) Stop() error { return errors.Join(d.control("stop"), os.RemoveAll(d.dir)) }

// Run runs statements, and returns a line for each row of their results.
func (d *Database) Run(ctx context.Context, sql string) (string, error) {
	psql := exec.CommandContext(ctx, d.script, "psql", d.dir, "--quiet", "--no-align", "--tuples-only", "--set", "ON_ERROR_STOP=1")
	psql.Stdin = strings.NewReader(sql)
	return harness.Output(psql)
}

// AwaitCaptured returns once Kafka has every change so far. Debezium confirms its position only after a change, so this
// keeps inserting into ticks.
func (d *Database) AwaitCaptured(ctx context.Context) error {
	position, err := d.Run(ctx, "select pg_current_wal_insert_lsn()")
	if err != nil {
		return err
	}
	ask := fmt.Sprintf(`insert into ticks default values;
		do $$ begin perform pg_sleep(0.1); end $$;
		select confirmed_flush_lsn > '%s' from pg_replication_slots`, position)
	return harness.Until(ctx, "Debezium to confirm position "+position, func() (bool, error) {
		confirmed, err := d.Run(ctx, ask)
		return confirmed == "t", err
	})
}
