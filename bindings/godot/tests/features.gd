extends "branches.gd"


func test_values_of_each_type_arrive():
	var server = start_server()
	var pawn = server.spawn("Pawn", "Ada")
	var copy = await arrival(await join(server), "Ada")
	pawn.bag.append_array([1, -2])
	pawn.notes["deep"] = [Vector3.UP, {"é": 1.5}]
	pawn.tint = Color.TEAL
	pawn.facing = Quaternion(Vector3.UP, 1.0)
	pawn.cell = Vector2i(-3, 4)
	pawn.scale.x = 2.5
	await until(func(): return copy.scale.x == 2.5, "the last change")
	for path in ["bag", "notes", "tint", "cell"]:
		expect_equal(copy.get(path), pawn.get(path))
	expect(copy.facing.angle_to(pawn.facing) < 0.02, "the same rotation")
	pawn.bag.append(3)
	await until(func(): return copy.bag == [1, -2, 3], "a change inside an array")


func test_a_node_that_is_no_spawn_is_found_by_its_path():
	var server = start_server()
	server.door.rotation = 1.0
	var client = await join(server)
	await until(func(): return absf(client.door.rotation - 1.0) < 0.01, "the door's angle")


func test_a_stream_is_blended_between_its_updates_and_a_teleport_is_not():
	var server = add_world()
	server.net.send_rate = 5
	server.net.listen("127.0.0.1:0")
	var pawn = server.spawn("Pawn", "Ada")
	var copy = await arrival(await join(server), "Ada")
	var places = {}
	for tick in 180:
		pawn.spot.x += 1
		places[copy.spot.x] = true
		await physics_frame
	expect(places.keys().any(func(x): return fmod(x, 0.25) != 0), "places that were never sent")
	await until(func(): return copy.spot.x == 180, "the last place")
	pawn.spot.x = 900
	pawn.get_node("Synchronizer").teleport("spot")
	await until(func(): return copy.spot.x != 180, "the teleport")
	expect_equal(copy.spot.x, 900.0)


func test_an_owners_values_do_not_come_back_to_it():
	var server = start_server()
	var author = await join(server)
	var viewer = await join(server)
	server.spawn("Pawn", "Ada", id_of(author))
	var own = await arrival(author, "Ada")
	var copy = await arrival(viewer, "Ada")
	var before = author.net.get_stats().bytes_received
	own.mood = "x".repeat(20_000)
	own.position = Vector2(0.1, 5)
	await until(func(): return copy.mood == own.mood and copy.position.y == 5, "the writes")
	await pause(0.3)
	expect(author.net.get_stats().bytes_received - before < 10_000, "no echo")
	expect_equal(own.position, Vector2(0.1, 5))


func test_a_call_follows_the_write_before_it():
	var server = start_server()
	var author = await join(server)
	server.spawn("Pawn", "Ada", id_of(author))
	var own = await arrival(author, "Ada")
	var copy = await arrival(await join(server), "Ada")
	own.weapon = 1
	own.fire.rpc()
	own.weapon = 2
	own.fire.rpc(3)
	var wanted = [["1 with weapon 1", id_of(author)], ["3 with weapon 2", id_of(author)]]
	await until(func(): return copy.calls.size() == 2, "both calls")
	for each in [own, copy, server.get_node("Ada")]:
		expect_equal(each.calls, wanted)


func test_the_server_corrects_an_owner_before_others_see_it():
	var server = start_server()
	var author = await join(server)
	var pawn = server.spawn("Pawn", "Ada", id_of(author))
	var own = await arrival(author, "Ada")
	var copy = await arrival(await join(server), "Ada")
	var seen = []
	copy.get_node("Synchronizer").changed.connect(func(_path): seen.append(copy.mood))
	var censor = func(path):
		pawn.mood = "polite"
		pawn.get_node("Synchronizer").correct(path)
	pawn.get_node("Synchronizer").changed.connect(censor)
	own.mood = "rude"
	await until(func(): return own.mood == "polite" and seen, "the correction")
	expect_equal(seen, ["polite"])


func test_authority_is_handed_over():
	var server = start_server()
	var client = await join(server)
	var pawn = server.spawn("Pawn", "Ada")
	var copy = await arrival(client, "Ada")
	pawn.set_multiplayer_authority(id_of(client))
	await until(copy.is_multiplayer_authority, "the handover")
	copy.position.x = 7
	await until(func(): return pawn.position.x == 7, "the new owner's write")
	pawn.set_multiplayer_authority(1)
	await until(func(): return not copy.is_multiplayer_authority(), "the handover back")
	pawn.position.x = 9
	await until(func(): return copy.position.x == 9, "the server's write")


func test_going_out_of_view_is_a_despawn():
	var server = start_server()
	var client = await join(server)
	var pawn = server.spawn("Pawn", "Ada")
	await arrival(client, "Ada")
	pawn.get_node("Synchronizer").set_visibility_for(id_of(client), false)
	await until(func(): return not client.has_node("Ada"), "it to vanish")
	pawn.health = 5
	pawn.get_node("Synchronizer").set_visibility_for(id_of(client), true)
	var copy = await arrival(client, "Ada")
	await until(func(): return copy.health == 5, "its present health")
	pawn.queue_free()
	await until(func(): return not client.has_node("Ada"), "it to be freed")


func test_a_peer_sees_only_what_is_near_its_focus():
	var server = start_server()
	var client = await join(server)
	var far = server.spawn("Tree", "Far")
	far.position.x = 100
	server.spawn("Tree", "Near").position.x = 5
	server.spawn("Tree", "Own", id_of(client)).get_node("Synchronizer").set_focus(id_of(client), 10)
	await arrival(client, "Near")
	await pause(0.2)
	expect(not client.has_node("Far"), "the far one to be out of view")
	server.get_node("Own").position.x = 95
	await until(func(): return client.has_node("Far") and not client.has_node("Near"), "a swap")


func test_a_client_that_has_stalled_resumes_with_its_nodes():
	var server = add_world()
	server.net.server_settings.merge({"resume": 60, "idle_timeout": 2})
	server.net.listen("127.0.0.1:0")
	var client = dial(server, "", {"resume": true})
	var heard = []
	for world in [server, client]:
		world.net.suspended.connect(func(peer, _reason): heard.append(["suspended", peer]))
		world.net.resumed.connect(func(peer): heard.append(["resumed", peer]))
	await until(func(): return client.multiplayer.get_peers(), "the client to get in")
	var peer = id_of(client)
	var pawn = server.spawn("Pawn", "Ada", peer)
	var car = server.spawn("Car", "Car", peer)
	var own = await arrival(client, "Ada")
	var own_car = await arrival(client, "Car")
	var gone = server.spawn("Pawn", "Gone")
	await arrival(client, "Gone")

	client.net.set_process(false)
	client.net.set_physics_process(false)
	await until(func(): return heard, "the server to notice")
	pawn.health = 3
	gone.queue_free()
	server.spawn("Pawn", "New")
	client.net.set_process(true)
	client.net.set_physics_process(true)
	await until(func(): return heard.size() == 4, "both sides to resume")
	expect_equal(heard, [["suspended", peer], ["suspended", 1], ["resumed", peer], ["resumed", 1]])
	await until(func(): return client.has_node("New") and not client.has_node("Gone"), "the news")
	expect(client.get_node("Ada") == own and own.health == 3, "the same node, up to date")
	own.position.x = 7
	own_car.throttle = 1.0
	await until(func(): return pawn.position.x == 7 and car.position.x > 1, "it to play on")
	expect(absf(client.net.get_server_time() - server.net.get_server_time()) < 1, "one clock")


func test_a_request_can_wait_time_out_or_be_cut_off():
	var server = start_server()
	var client = await join(server)
	server.spawn("Pawn", "Ada", id_of(client))
	var own = await arrival(client, "Ada")
	var synchronizer = own.get_node("Synchronizer")
	expect_equal((await synchronizer.request(own.think, [0.1], 30)).value, "done")
	expect_equal((await synchronizer.request(own.think, [0.5], 0.05)).error, "no reply in time")
	await pause(0.6)
	client.net.close.call_deferred()
	expect_equal((await synchronizer.request(own.heal, [1])).error, "the connection ended")


func test_a_refused_client_is_told_why():
	var server = start_server()
	server.net.hello.connect(
		func(peer, credentials): server.net.kick(peer, "not " + credentials.get_string_from_utf8())
	)
	var client = dial(server, "Eve")
	var heard = []
	client.multiplayer.connection_failed.connect(func(): heard.append("failed"))
	client.net.disconnected.connect(func(_peer, reason): heard.append(reason))
	await until(func(): return heard.size() == 2, "the refusal")
	expect_equal(heard, ["failed", "refused by the server: not Eve"])
	expect(server.multiplayer.get_peers().is_empty(), "no peer")


func test_a_client_can_join_again_after_the_server_has_closed():
	var server = start_server()
	server.spawn("Pawn", "Ada")
	var client = await join(server)
	server.spawn("Pawn", "Own", id_of(client))
	await arrival(client, "Own")
	server.net.close()
	await until(func(): return not server.has_node("Own"), "the client's pawn to be freed")
	await until(func(): return not client.has_node("Ada"), "the spawn to be freed")
	server.door.rotation = 2.0
	server.net.listen("127.0.0.1:0")
	var address = "127.0.0.1:%d" % server.net.get_local_port()
	client.net.connect_to_server(address, server.net.get_fingerprint())
	await arrival(client, "Ada")
	await until(func(): return absf(client.door.rotation - 2.0) < 0.01, "the door's angle")


func test_a_node_added_for_a_client_that_never_gets_in_is_freed():
	var server = start_server()
	var pawns = []
	var refuse = func(peer, _credentials):
		pawns.append(server.spawn("Pawn", "Eve", peer))
		server.net.kick(peer)
	server.net.hello.connect(refuse)
	dial(server)
	await until(func(): return pawns and not server.has_node("Eve"), "the node to be freed")


func test_a_scene_has_entities_properties_and_rpcs_below_its_root():
	var server = start_server()
	var client = await join(server)
	var tank = server.spawn("Tank", "Tank", id_of(client))
	var own = await arrival(client, "Tank")
	tank.get_node("Turret").rotation = 0.5
	tank.get_node("Radio Mast").health = 3
	await until(func(): return own.get_node("Turret").rotation == 0.5, "the inner entity's change")
	await until(func(): return own.get_node("Radio Mast").health == 3, "the child's property")
	own.get_node("Radio Mast").poke.rpc("over")
	await until(func(): return tank.get_node("Radio Mast").calls, "the child's call")
	server.net.kick(id_of(client))
	await until(func(): return not server.has_node("Tank"), "it to leave with its owner")


func test_the_owner_moves_and_fires_before_the_server_has_heard():
	var server = start_server()
	var client = await join(server)
	var car = server.spawn("Car", "Car", id_of(client))
	var own = await arrival(client, "Car")
	own.throttle = 1.0
	await until(func(): return car.position.x > 10, "the inputs to be played")
	var shells = []
	client.spawner.spawned.connect(func(node): shells.append(node))
	# Without its session's node, the server hears nothing.
	server.net.set_process(false)
	server.net.set_physics_process(false)
	var stopped_at = own.position.x
	own.fires = true
	await until(func(): return own.position.x > stopped_at and shells, "a prediction")
	server.net.set_process(true)
	server.net.set_physics_process(true)
	var real = await server.spawner.spawned
	own.throttle = 0.0
	own.fires = false
	var id = real.get_node("Synchronizer").get_entity()
	var has_id = func(it): return is_instance_valid(it) and it.get_child(0).get_entity() == id
	await until(func(): return shells.any(has_id), "the shell to get the server's id")
	await until(func(): return own.position.is_equal_approx(car.position), "both to agree")
	var is_clear = func(world): return world.find_children("Shell*", "", false, false).is_empty()
	await until(func(): return [server, client].all(is_clear), "the shell to be freed")


func test_a_step_can_see_the_past_that_its_player_saw():
	var server = start_server()
	var client = await join(server)
	var car = server.spawn("Car", "Car", id_of(client))
	var target = server.spawn("Shell", "Target")
	var move = func(): target.position.x += 1
	physics_frame.connect(move)
	await until(func(): return car.seen_target and car.seen_target.x > 60, "a rewind")
	expect(car.seen_target.x < target.position.x - 1, "an earlier place")
	physics_frame.disconnect(move)
