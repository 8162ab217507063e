package main

// This file uses only names that are older than package api. It must keep working as it is.

import (
	"context"
	"fmt"
	"log"

	"headcount.dev/headcount/adapters/app"
	"headcount.dev/headcount/events"
	"headcount.dev/headcount/functions"
	"headcount.dev/headcount/handlers"
)

var _ functions.App = (*handlers.Reconciler)(nil)

func withoutAPI(ctx context.Context, url string) {
	client := connect(url)
	overview, err := client.Pools(ctx, "")
	check(err)
	pool, err := overview.Find("gpu")
	check(err)
	fmt.Printf("without api: %s in %s has target %d, %d Running\n", pool.ID.Name(), pool.ID.Group(), pool.TargetSize, pool.CountPhases()["Running"])

	pool, err = client.Increase(ctx, pool.ID, 1, "job-1")
	check(err)
	fmt.Println("without api: increased to", pool.TargetSize)

	triggers, err := events.Parse([]byte(`{"specversion":"1.0","id":"1","source":"/subscriptions/s","type":"Microsoft.Resources.ResourceWriteSuccess",
		"subject":"/subscriptions/s/resourceGroups/shop/providers/Microsoft.Compute/virtualMachineScaleSets/gpu"}`))
	check(err)
	fmt.Println("without api: Azure's event is about", triggers[0].Pool)
}

func connect(url string) *app.Client {
	client, err := app.New(app.Options{URL: url})
	check(err)
	return client
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
