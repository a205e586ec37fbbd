// Weir runs stream-processing topologies on Kafka.
package main

import "github.com/weirstream/weir/cmd"

func main() { cmd.Main() }
