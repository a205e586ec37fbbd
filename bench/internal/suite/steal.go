package suite

import (
	"fmt"
	"log"
	"os"
)

// ticks is the machine's CPU time so far, and the part of it that a hypervisor gave to others.
type ticks struct{ all, stolen int64 }

func readTicks() (t ticks, err error) {
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return t, err
	}
	var user, nice, system, idle, waiting, irq, softIRQ int64
	_, err = fmt.Sscanf(string(stat), "cpu %d %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &waiting, &irq, &softIRQ, &t.stolen)
	t.all = user + nice + system + idle + waiting + irq + softIRQ + t.stolen
	return t, err
}

// watchSteal returns a function that logs how much of the cores the machine has not had since. Latencies and wall
// rates mean little where that is more than a few percent.
func watchSteal() (report func()) {
	from, err := readTicks()
	return func() {
		if to, again := readTicks(); err == nil && again == nil && to.all > from.all {
			log.Printf("the hypervisor withheld %.0f%% of the cores' time", 100*float64(to.stolen-from.stolen)/float64(to.all-from.all))
		}
	}
}
