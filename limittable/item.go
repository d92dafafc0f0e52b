package limittable

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// A limit is one item, which processes of different releases may share:
//
//	{"id": "stripe", "version": 1, "p:K3QX7ABD": "that process's entry"}
//
// Entries are top-level attributes, since one update cannot both make a map and set a key in it.
const (
	keyName     = "id"
	versionName = "version"
	version     = "1"
	entryPrefix = "p:"
)

type item = map[string]types.AttributeValue

func text(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }

func keyOf(limit string) item { return item{keyName: text(limit)} }

// hasKnownVersion is also true of an item that does not exist yet.
func hasKnownVersion(stored item) bool {
	value, present := stored[versionName]
	number, ok := value.(*types.AttributeValueMemberN)
	return !present || ok && number.Value == version
}

func entriesOf(stored item) map[string]string {
	entries := map[string]string{}
	for name, value := range stored {
		process, isEntry := strings.CutPrefix(name, entryPrefix)
		if entry, ok := value.(*types.AttributeValueMemberS); ok && isEntry {
			entries[process] = entry.Value
		}
	}
	return entries
}

// updateOf is the request for a [poller.LimitStore.Write]. Its condition says nothing
// of the live entries, so processes that write at the same moment all succeed.
func updateOf(table, limit, process, entry string, stale map[string]string) *dynamodb.UpdateItemInput {
	names := map[string]string{"#version": versionName, "#own": entryPrefix + process}
	values := item{":version": &types.AttributeValueMemberN{Value: version}}
	update := "SET #version = :version"
	condition := "attribute_not_exists(#version) OR #version = :version"
	var removed []string
	if entry == "" {
		removed = append(removed, "#own")
	} else {
		update += ", #own = :own"
		values[":own"] = text(entry)
	}
	var unchanged []string
	for i, other := range slices.Sorted(maps.Keys(stale)) {
		if other == process {
			continue // DynamoDB refuses an update that names an attribute twice
		}
		name, value := fmt.Sprint("#stale", i), fmt.Sprint(":stale", i)
		names[name], values[value] = entryPrefix+other, text(stale[other])
		removed = append(removed, name)
		unchanged = append(unchanged, fmt.Sprintf("(attribute_not_exists(%[1]s) OR %[1]s = %[2]s)", name, value))
	}
	if len(unchanged) > 0 {
		condition = "(" + condition + ") AND " + strings.Join(unchanged, " AND ")
	}
	if len(removed) > 0 {
		update += " REMOVE " + strings.Join(removed, ", ")
	}
	return &dynamodb.UpdateItemInput{
		TableName: &table, Key: keyOf(limit), UpdateExpression: &update, ConditionExpression: &condition,
		ExpressionAttributeNames: names, ExpressionAttributeValues: values, ReturnValues: types.ReturnValueAllNew,
	}
}
