<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<catalog prefer="public" xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
    <uri name="https://w3id.org/activity-kb/models/filling" uri="filling.owl"/>
    <uri name="https://w3id.org/activity-kb/models/salguero" uri="salguero.owl"/>
    <uri name="https://w3id.org/activity-kb/models/oma" uri="oma.owl"/>
    <uri name="https://w3id.org/activity-kb/models/sphere" uri="sphere.owl"/>
    <uri name="https://w3id.org/activity-kb/models/cosar" uri="cosar.owl"/>
    <uri name="https://w3id.org/activity-kb/models/noor" uri="noor.owl"/>
    <uri name="https://w3id.org/activity-kb/kernel" uri="../kernel.owl"/>
    <uri name="https://w3id.org/activity-kb/sensor" uri="../sensor.owl"/>
    <uri name="https://w3id.org/activity-kb/location" uri="../location.owl"/>
    <uri name="https://w3id.org/activity-kb/values" uri="../values.owl"/>
    <uri name="https://w3id.org/activity-kb/time" uri="../time.owl"/>
</catalog>
