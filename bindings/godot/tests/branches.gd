extends "harness.gd"
## For tests that have a server and its clients in one process, each in a branch of the tree.

const World = preload("world.gd")


func add_world():
	var world = World.new()
	root.add_child(world, true)
	return world


func start_server():
	var server = add_world()
	expect_equal(server.net.listen("127.0.0.1:0"), OK)
	return server


func dial(server, credentials = "", settings = {}):
	var client = add_world()
	client.net.client_settings.merge(settings)
	var address = "127.0.0.1:%d" % server.net.get_local_port()
	client.net.connect_to_server(address, server.net.get_fingerprint(), credentials)
	return client


func join(server):
	var client = dial(server)
	await until(func(): return client.multiplayer.get_peers(), "the client to get in")
	return client


func id_of(client):
	return client.multiplayer.get_unique_id()


func arrival(world, path):
	await until(func(): return world.has_node(path), "%s to be spawned" % path)
	return world.get_node(path)
