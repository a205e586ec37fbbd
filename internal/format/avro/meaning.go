package avro

import (
	"fmt"
	"strconv"
)

// Limits on decimals, whose conversion takes quadratic time.
const (
	maxDigits       = 1000
	maxDecimalBytes = 416 // holds any number of maxDigits digits
)

// sort is a family of logical types.
type sort uint8

const (
	plain sort = iota
	decimal
	timestamp
	date
	clock
	uuid
)

// meaning is what a logical type, or Kafka Connect's name for a type, adds to the type beneath it.
type meaning struct {
	name string
	sort sort
	// scale is the number of places of a decimal, of a timestamp's milliseconds, or of a clock's seconds.
	scale     int
	precision int
	connect   bool // it stems from connect.name alone
}

// under returns the meaning that holds where Connect's names are honoured, or are not.
func (m meaning) under(debezium bool) meaning {
	if m.connect && !debezium {
		return meaning{}
	}
	return m
}

type annotation struct {
	name string
	on   base
}

var logicalTypes = map[annotation]meaning{
	{"date", tInt}:                    {sort: date},
	{"time-millis", tInt}:             {sort: clock, scale: 3},
	{"time-micros", tLong}:            {sort: clock, scale: 6},
	{"timestamp-millis", tLong}:       {sort: timestamp},
	{"timestamp-micros", tLong}:       {sort: timestamp, scale: 3},
	{"timestamp-nanos", tLong}:        {sort: timestamp, scale: 6},
	{"local-timestamp-millis", tLong}: {sort: timestamp},
	{"local-timestamp-micros", tLong}: {sort: timestamp, scale: 3},
	{"local-timestamp-nanos", tLong}:  {sort: timestamp, scale: 6},
	{"uuid", tString}:                 {sort: uuid},
	{"uuid", tFixed}:                  {sort: uuid},
	{"decimal", tBytes}:               {sort: decimal},
	{"decimal", tFixed}:               {sort: decimal},
}

var connectTypes = map[annotation]meaning{
	{"org.apache.kafka.connect.data.Date", tInt}:       {sort: date},
	{"org.apache.kafka.connect.data.Time", tInt}:       {sort: clock, scale: 3},
	{"org.apache.kafka.connect.data.Timestamp", tLong}: {sort: timestamp},
	{"org.apache.kafka.connect.data.Decimal", tBytes}:  {sort: decimal},
	{"io.debezium.time.Date", tInt}:                    {sort: date},
	{"io.debezium.time.Time", tInt}:                    {sort: clock, scale: 3},
	{"io.debezium.time.MicroTime", tLong}:              {sort: clock, scale: 6},
	{"io.debezium.time.NanoTime", tLong}:               {sort: clock, scale: 9},
	{"io.debezium.time.Timestamp", tLong}:              {sort: timestamp},
	{"io.debezium.time.MicroTimestamp", tLong}:         {sort: timestamp, scale: 3},
	{"io.debezium.time.NanoTimestamp", tLong}:          {sort: timestamp, scale: 6},
	{"io.debezium.data.VariableScaleDecimal", tRecord}: {sort: decimal},
}

// meaningOf reads the annotations of n. Avro says to ignore an invalid one.
func meaningOf(n *node, def object) (meaning, error) {
	name, _ := def["logicalType"].(string)
	m := logicalTypes[annotation{name, n.base}]
	valid := m.sort != plain
	switch m.sort {
	case uuid:
		valid = n.base == tString || n.size == 16
	case decimal:
		m.precision = count(def["precision"])
		if def["scale"] != nil {
			m.scale = count(def["scale"])
		}
		valid = m.precision > 0 && m.scale >= 0 && m.scale <= m.precision
		name = fmt.Sprintf("decimal(%d,%d)", m.precision, m.scale)
	}
	m.name = name
	if !valid {
		m = connectMeaning(n, def)
	}
	if m.scale > maxDigits || m.sort == decimal && n.size > maxDecimalBytes {
		return m, fmt.Errorf("%s is beyond the limit of %d digits", m.name, maxDigits)
	}
	return m, nil
}

func connectMeaning(n *node, def object) meaning {
	name, _ := def["connect.name"].(string)
	m, valid := connectTypes[annotation{name, n.base}]
	m.name = name
	m.connect = true
	m.precision = maxDigits
	switch {
	case !valid:
	case n.base == tRecord:
		valid = len(n.fields) == 2 && n.fields[0].node.base == tInt && n.fields[1].node.base == tBytes
	case m.sort == decimal:
		parameters, _ := def["connect.parameters"].(object)
		m.scale = count(parameters["scale"])
		valid = m.scale >= 0
	}
	if !valid {
		return meaning{}
	}
	return m
}

// count returns the whole number that an attribute spells, with or without quotes. It is negative where there is none.
func count(attribute any) int {
	n, err := strconv.ParseInt(fmt.Sprint(attribute), 10, 32)
	if err != nil {
		return -1
	}
	return int(n)
}
