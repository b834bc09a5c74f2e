#!/bin/sh
# Stands in for Claude Code and answers at once, so that only agentv's share of a turn is timed.
echo '{"type":"system","subtype":"init","session_id":"1"}'
echo '{"type":"assistant","message":{"id":"1","content":[{"type":"text","text":"Booked."}]}}'
echo '{"type":"result","subtype":"success","is_error":false,"result":"Booked.","session_id":"1"}'
