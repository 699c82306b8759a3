// Sleeps in Go's poller, whose threads take turns at it.
package main

import (
	"fmt"
	"time"
)

func main() {
	fmt.Println("{}")
	for {
		time.Sleep(20 * time.Millisecond)
	}
}
