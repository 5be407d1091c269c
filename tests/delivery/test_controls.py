from db.senders import controls


def test_pausing_stops_all_sending_while_deadlines_keep_running(service):
    for _ in range(2):
        controls.pause_sending(service.conn, actor="olga")
    reminder, invitation = service.publish("reminder"), service.publish()
    service.after(minutes=5)
    assert [service.fate(each)[1] for each in (reminder, invitation)] == ["deadline_passed", "sending_paused"]

    controls.resume_sending(service.conn, actor="olga")
    service.run_due()

    assert service.outcomes(invitation) == ["sent"]
    assert [row["action"] for row in service.rows("SELECT action FROM tellwell.audit ORDER BY id")] == [
        "pause_sending",
        "resume_sending",
    ]


def test_asking_for_a_check_lifts_a_hold_without_the_usual_wait(service, telegram):
    telegram.revoke_token()
    notification = service.publish()
    service.run_due()
    telegram.restore_token()

    controls.ask_for_probe(service.conn, actor="olga")
    service.run_due()

    assert service.fate(notification)[0] == "sent"


def test_a_test_message_goes_once_and_is_audited(service):
    test = controls.send_test(service.conn, "ada", actor="olga")
    service.run_due()

    assert (service.outcomes(test), len(service.sends())) == (["sent"], 1)
    assert service.rows("SELECT actor, action FROM tellwell.audit") == [{"actor": "olga", "action": "send_test"}]
