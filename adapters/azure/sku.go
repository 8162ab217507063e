package azure

type skuCache struct{}
