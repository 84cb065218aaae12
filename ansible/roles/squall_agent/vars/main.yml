squall_service: squall-agent
